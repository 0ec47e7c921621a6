import type { Source } from '../core/source.js';
import type { Metrics } from './metrics.js';
import { type Reading, readShards } from './read.js';
import type { Item, Row } from './row.js';
import { runSegment, type Segment } from './segments.js';

export interface Processing extends Omit<Reading, 'onRow'> {
  /** Whether the consumer needs the audio. If not, it stays in the workers. */
  keepAudio: boolean;
  metrics: Metrics;
  /** Sees the rows before the stages do. */
  recognise?(items: AsyncIterable<Item>): AsyncIterable<Item>;
}

export function countOutcome(metrics: Metrics, stage: 'source' | 'sink', { clip, drop }: Row): void {
  if (clip) metrics.passed(stage, 1, clip.duration ?? 0);
  else if (drop?.stage === stage) metrics.dropped(stage, drop.reason);
}

/** The rows of some shards, each after all the stages. */
export function processRows(source: Source, segments: Segment[], processing: Processing): AsyncIterable<Item> {
  const { shards, keepAudio, metrics, signal } = processing;
  const offsets = new Map(shards.map(({ index, offset = 0 }) => [index, offset]));
  let items: AsyncIterable<Item> = readShards(source, {
    ...processing,
    onRow(row) {
      countOutcome(metrics, 'source', row);
      const gain = row.offset - offsets.get(row.shard)!;
      if (gain <= 0) return;
      metrics.bytes.inc({ stage: 'source' }, gain);
      offsets.set(row.shard, row.offset);
    },
  });
  items = processing.recognise?.(items) ?? items;
  for (const segment of segments) {
    items = runSegment(items, segment, { keepAudio: keepAudio || segment !== segments.at(-1), metrics, signal });
  }
  return items;
}
