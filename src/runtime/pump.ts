import { pipeline } from 'node:stream/promises';
import type { Sink } from '../core/sink.js';
import type { Source } from '../core/source.js';
import type { Ledger } from './ledger.js';
import type { Metrics } from './metrics.js';
import { Part, PartCutter } from './parts.js';
import type { Plan } from './plan.js';
import type { Progress } from './progress.js';
import { readShards } from './read.js';
import type { Item, Row } from './row.js';
import { runSegment, type Segment } from './segments.js';
import { writeParts } from './write.js';

/** A store that limits its files gets fewer and larger ones. */
const PART_MEGABYTES = { free: 32, withQuota: 128 };
const READERS = 4;

export interface Pumping {
  plan: Plan;
  source: Source;
  segments: Segment[];
  sink: Sink;
  ledger: Ledger;
  progress: Progress;
  metrics: Metrics;
  /** Rows that the output may have read in all. */
  limit: number;
  /** Aborting it, with the reason, stops reading and working; the rows that have reached the sink are still committed. */
  stop: AbortController;
  log(message: string): void;
}

function countOutcome(metrics: Metrics, stage: 'source' | 'sink', { clip, drop }: Row): void {
  if (clip) metrics.passed(stage, 1, clip.duration ?? 0);
  else if (drop?.stage === stage) metrics.dropped(stage, drop.reason);
}

function processedRows({ plan, source, segments, ledger, progress, metrics, limit, stop, log }: Pumping) {
  const { signal } = stop;
  const offsets = ledger.inputs.map(({ records }) => records.at(-1)?.offset ?? 0);
  let items: AsyncIterable<Item> = readShards(source, {
    shards: ledger.inputs.flatMap(({ records }, index) =>
      records.at(-1)?.last ? [] : [{ index, cursor: records.at(-1)?.cursor }],
    ),
    // One at a time, a limit takes the same first rows every time.
    readers: limit < Infinity ? 1 : (plan.runtime.readers ?? source.readers ?? READERS),
    limit: limit - progress.counts.read,
    signal,
    onRow(row) {
      countOutcome(metrics, 'source', row);
      metrics.bytes.inc({ stage: 'source' }, Math.max(0, row.offset - offsets[row.shard]!));
      offsets[row.shard] = Math.max(row.offset, offsets[row.shard]!);
    },
    onFailure(index, { message }) {
      progress.failures.push({ shard: source.shards[index]!.name, error: message });
      metrics.shards.inc({ state: 'failed' });
      log(`Going on without the rest of a shard: ${message}`);
    },
  });
  const writesAudio = plan.columns.some(
    ({ name, from }) => from === 'clip' && ['audio', 'sampling_rate'].includes(name),
  );
  for (const segment of segments) {
    items = runSegment(items, segment, { keepAudio: writesAudio || segment !== segments.at(-1), metrics, signal });
  }
  return items;
}

/** Moves the rows that the output still lacks from the source, through the stages, into the sink. */
export async function pump(pumping: Pumping): Promise<void> {
  const { plan, source, sink, ledger, progress, metrics, stop } = pumping;
  const partBytes =
    (plan.sink.options.partMegabytes ?? PART_MEGABYTES[sink.store.quota ? 'withQuota' : 'free']) * 2 ** 20;

  // A failure upstream ends the rows as if they had run out, so that everything before it is committed.
  async function* untilStopped(): AsyncGenerator<Item> {
    try {
      for await (const item of processedRows(pumping)) {
        if ('end' in item) {
          progress.endShard(item.shard);
          metrics.shards.inc({ state: 'done' });
        }
        yield item;
        stop.signal.throwIfAborted();
      }
    } catch (error) {
      stop.abort(error);
    }
  }

  const cutter = new PartCutter({
    format: sink.format,
    plans: plan.columns,
    columns: ledger.columns,
    partBytes,
    checkpointMs: plan.runtime.checkpointSeconds * 1000,
    shardName: (shard) => source.shards[shard]!.name,
    firstPart(shard) {
      const last = ledger.inputs[shard]!.records.at(-1);
      return last
        ? new Part(shard, last.firstRow + last.counts.read, last.cursor, last.offset)
        : new Part(shard, 0, null, 0);
    },
    onRow(row) {
      progress.count(row);
      countOutcome(metrics, 'sink', row);
      const over = row.drop && progress.overBudget(plan.maxRejectRate, false);
      if (over) stop.abort(over);
    },
  });

  try {
    await pipeline(untilStopped, cutter, (parts: AsyncIterable<Part>) =>
      writeParts(parts, { sink, ledger, shards: source.shards, partBytes, metrics, stopping: stop.signal }).catch(
        (error) => {
          // Reported from here, because `pipeline` would first wait for the rows, which only this can stop.
          stop.abort(error);
          throw error;
        },
      ),
    );
  } catch (error) {
    stop.abort(error);
    throw error;
  }
}
