import type { Source } from '../core/source.js';
import { Line } from './metrics/line.js';
import type { Metrics } from './metrics/metrics.js';
import { type Consumer, segmentStation, sinkStation, sourceStation } from './metrics/remedies.js';
import type { Station } from './metrics/station.js';
import { type Reading, readShards } from './read.js';
import type { Item, Row } from './row.js';
import { letsGo } from './workers/chain.js';
import { Parcels } from './workers/parcel.js';
import { runSegment } from './workers/run-segment.js';
import type { Segment } from './workers/segments.js';
import type { Onward } from './workers/worker.js';

export interface Processing extends Omit<Reading, 'onRow'> {
  consumer: Consumer;
  /** Whether the consumer needs the audio. If not, it stays in the workers. */
  keepAudio: boolean;
  /** Columns that the consumer has no use for. They stay in the last workers. */
  unusedColumns?: string[];
  metrics: Metrics;
  /** Sees the rows before the stages do. */
  recognise?(items: AsyncIterable<Item>): AsyncIterable<Item>;
  log(message: string): void;
}

export function countOutcome(metrics: Metrics, stage: 'source' | 'sink', { clip, drop }: Row): void {
  if (clip) metrics.passed(stage, 1, clip.duration ?? 0);
  else if (drop?.stage === stage) metrics.dropped(stage, drop.reason);
}

/** The source is busy while the next station waits for a row, and blocked while none is wanted. */
async function* fromSource(items: AsyncIterable<Item>, station: Station, metrics: Metrics): AsyncGenerator<Item> {
  const latency = metrics.latency.labels('source');
  let asked = performance.now();
  station.set({ working: 1, blocked: true });
  for await (const item of items) {
    latency.observe((performance.now() - asked) / 1000);
    station.set({ working: 0 });
    yield item;
    station.set({ working: 1 });
    asked = performance.now();
  }
  station.set({ working: 0, blocked: false });
}

/** The sink is busy while it takes no row, and from the last row until the run ends. */
async function* toSink(items: AsyncIterable<Item>, station: Station): AsyncGenerator<Item> {
  for await (const item of items) {
    station.set({ working: 1 });
    yield item;
    station.set({ working: 0 });
  }
  station.set({ working: 1 });
}

/** The rows of some shards, each after all the stages. */
export function processRows(source: Source, segments: Segment[], processing: Processing): AsyncIterable<Item> {
  const { shards, consumer, keepAudio, unusedColumns = [], metrics, signal, log } = processing;
  metrics.line = new Line([sourceStation(processing), ...segments.map(segmentStation), sinkStation(consumer)]);
  const { stations } = metrics.line;
  const offsets = new Map(shards.map(({ index, offset = 0 }) => [index, offset]));
  const read = readShards(source, {
    ...processing,
    onRow(row) {
      countOutcome(metrics, 'source', row);
      const gain = row.offset - offsets.get(row.shard)!;
      if (gain <= 0) return;
      metrics.bytes.inc({ stage: 'source' }, gain);
      offsets.set(row.shard, row.offset);
    },
  });
  const parcels = new Parcels(signal);
  let items = fromSource(processing.recognise?.(read) ?? read, stations[0]!, metrics);
  for (const [i, segment] of segments.entries()) {
    const next = segments[i + 1];
    const onward: Onward = next
      ? { audioFor: next.devices.length > 0 ? 'worker' : 'main', unusedColumns: [] }
      : { audioFor: keepAudio ? 'consumer' : 'nobody', unusedColumns };
    const ownsBytes = source.ownsBytes && segments.slice(0, i).every(({ steps }) => steps.every(letsGo));
    const station = stations[i + 1]!;
    items = runSegment(items, segment, { onward, ownsBytes, parcels, station, metrics, signal, log });
  }
  return toSink(items, stations.at(-1)!);
}
