import type { Clip } from '../core/clip.js';
import { RunError } from '../core/errors.js';
import { outcomeOf } from '../core/reasons.js';
import type { Facts } from '../core/stage.js';
import { Progress } from './metrics/progress.js';
import { listSome } from './output/resume.js';
import type { Flow } from './plan.js';
import { prepareStages } from './prepare.js';
import { processRows } from './process.js';
import type { StageDrop } from './row.js';
import { Session, type SessionOptions } from './session.js';
import { planSegments } from './workers/segments.js';

export interface DroppedRow extends StageDrop {
  shard: string;
  id: string;
  outcome: 'filtered' | 'rejected';
}

export interface IterateOptions extends SessionOptions {
  onDrop(row: DroppedRow): void;
  onPrepared(facts: Facts): void;
  /** Other consumers have the rest of the rows, so these few are no measure of the input. */
  shared: boolean;
}

/** Runs a flow without a sink, and yields its clips in the order of the input. */
export async function* iterateFlow(flow: Flow, options: IterateOptions): AsyncGenerator<Clip> {
  const session = new Session(options);
  try {
    const { source, devices } = await session.open(flow);
    const { stages, facts } = await prepareStages(flow, session.context);
    options.onPrepared(facts);
    const progress = new Progress(source.shards, []);
    session.metrics.progress = progress;
    const failures: string[] = [];
    const rows = processRows(source, planSegments(stages, devices, flow.runtime.workers), {
      shards: source.shards.map((_, index) => ({ index })),
      readers: flow.runtime.readers ?? 1,
      limit: options.limit ?? Infinity,
      consumer: 'program',
      keepAudio: true,
      metrics: session.metrics,
      log: session.log,
      signal: session.stop.signal,
      onFailure: (_, { message }) => failures.push(message),
    });
    for await (const row of rows) {
      if ('end' in row) {
        progress.endShard(row.shard);
        continue;
      }
      progress.count(row);
      if (row.clip) yield row.clip;
      if (!row.drop) continue;
      options.onDrop({
        ...row.drop,
        shard: source.shards[row.shard]!.name,
        id: row.id,
        outcome: outcomeOf(row.drop.reason),
      });
      const over = progress.overBudget(flow.maxRejectRate, false);
      if (over) throw over;
    }
    if (failures.length > 0) throw new RunError(`Some input shards could not be read:${listSome(failures)}`);
    if (options.shared) return;
    const failure =
      (progress.counts.read > 0 && progress.nothingWritten()) || progress.overBudget(flow.maxRejectRate, true);
    if (failure) throw failure;
  } finally {
    await session.close();
  }
}
