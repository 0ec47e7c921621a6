import { pipeline } from 'node:stream/promises';
import { type Source, USUAL_READERS } from '../core/source.js';
import type { Progress } from './metrics/progress.js';
import type { Ledger } from './output/ledger.js';
import { Part, PartCutter } from './output/parts.js';
import type { Shelver } from './output/shelf.js';
import { writeParts } from './output/write.js';
import type { Plan } from './plan.js';
import { countOutcome, processRows } from './process.js';
import type { Item } from './row.js';
import type { Session } from './session.js';
import type { Segment } from './workers/segments.js';

/** A store that limits its files gets fewer and larger ones. */
const PART_MEGABYTES = { free: 16, withQuota: 128 };

export interface Pumping {
  plan: Plan;
  source: Source;
  segments: Segment[];
  ledger: Ledger;
  progress: Progress;
  /** When it is stopped, the rows that have reached the sink are still committed. */
  session: Session;
  /** Rows that the output may have read in all. */
  limit: number;
}

function missingRows(pumping: Pumping, shelver: Shelver): AsyncIterable<Item> {
  const { plan, source, segments, ledger, progress, session, limit } = pumping;
  const { metrics, log, stop } = session;
  function onFailure(index: number, { message }: { message: string }): void {
    progress.failures.push({ shard: source.shards[index]!.name, error: message });
    log(`Going on without the rest of a shard: ${message}`);
  }
  const shards = ledger.inputs.flatMap(({ records }, index) => {
    const record = records.at(-1);
    if (record?.last) return [];
    const { name, size } = source.shards[index]!;
    if (size !== null || !record?.input.size) return [{ ...record, index }];
    onFailure(index, { message: `${name} did not answer when it was listed, and may have changed since it was begun` });
    return [];
  });
  return processRows(source, segments, {
    shards,
    // One at a time, a limit takes the same first rows every time.
    readers: limit < Infinity ? 1 : (plan.runtime.readers ?? source.readers ?? USUAL_READERS),
    limit: limit - progress.counts.read,
    keepAudio: plan.columns.some(({ name, from }) => from === 'clip' && ['audio', 'sampling_rate'].includes(name)),
    unusedColumns: Object.entries(plan.layout.columns).flatMap(([name, { intermediate }]) =>
      intermediate && !plan.columns.some((column) => column.name === name) ? [name] : [],
    ),
    consumer: plan.sink.spec.needs ? 'files' : 'tables',
    metrics,
    log,
    recognise: shelver.recognise?.bind(shelver),
    signal: stop.signal,
    onFailure,
  });
}

/** Moves the rows that the output still lacks from the source, through the stages, into the sink. */
export async function pump(pumping: Pumping): Promise<void> {
  const { plan, source, ledger, progress } = pumping;
  const shelver = await ledger.shelf.shelver(ledger.holdings);
  const { metrics, stop } = pumping.session;
  const partBytes =
    (plan.sink.options.partMegabytes ?? PART_MEGABYTES[ledger.store.quota ? 'withQuota' : 'free']) * 2 ** 20;

  // A failure upstream ends the rows as if they had run out, so that everything before it is committed.
  async function* untilStopped(): AsyncGenerator<Item> {
    try {
      for await (const item of missingRows(pumping, shelver)) {
        if ('end' in item) progress.endShard(item.shard);
        yield item;
        stop.signal.throwIfAborted();
      }
    } catch (error) {
      stop.abort(error);
    }
  }

  const cutter = new PartCutter({
    shelve: (part, row) => shelver.shelve(part, row),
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
      writeParts(parts, { ledger, shards: source.shards, partBytes, metrics, stopping: stop.signal }).catch((error) => {
        // Reported from here, because `pipeline` would first wait for the rows, which only this can stop.
        stop.abort(error);
        throw error;
      }),
    );
  } catch (error) {
    stop.abort(error);
    throw error;
  }
}
