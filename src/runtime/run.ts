import { type Counts, noCounts } from '../core/counts.js';
import { RunError, UsageError } from '../core/errors.js';
import type { Sink } from '../core/sink.js';
import type { Task } from '../core/store.js';
import type { Load } from './metrics/line.js';
import type { Metrics } from './metrics/metrics.js';
import { Progress } from './metrics/progress.js';
import { typeColumns } from './output/columns.js';
import type { Ledger } from './output/ledger.js';
import { openLedger } from './output/open-ledger.js';
import { RUN_PATH } from './output/records.js';
import { listSome } from './output/resume.js';
import { storedForm } from './output/stored-form.js';
import { located, type Plan } from './plan.js';
import { prepareStages } from './prepare.js';
import { pump } from './pump.js';
import { Session, type SessionOptions } from './session.js';
import { shareOf } from './task.js';
import { describePlace, planSegments, type Segment } from './workers/segments.js';

/** How long an interrupted run may take to store what it has. Tasks have to take turns, and schedulers allow 30 s. */
const FLUSH_MS = { alone: 10_000, task: 25_000 };

export interface RunOptions extends SessionOptions {
  /** Discard what was made from inputs that have changed or gone, instead of refusing them. */
  redo?: boolean;
  /** Read only this task's share of the inputs, and leave publishing to `finalize`. */
  task?: Task;
  /** Read nothing: publish what the tasks have written, or say what is missing. */
  finalize?: boolean;
  /** Called once, when rows are about to flow. */
  onStart?(progress: Progress, metrics: Metrics): void;
}

/** The counts are those of the whole output as it is stored, earlier attempts included. */
export interface Summary extends Counts {
  /** `unfinalized` is a task that has written all of its share. */
  status: 'complete' | 'unfinalized' | 'limited' | 'interrupted' | 'failed';
  output?: string;
  /** What the sink has to say of a complete output. */
  notes?: string[];
  /** A task counts its own. */
  shards: { total: number; done: number; failed: { shard: string; error: string }[] };
  /** The next two are of this attempt alone. */
  seconds: number;
  timesRealTime: number;
  /** How each stage spent this attempt, and which one set the pace. Absent if no rows flowed. */
  stages?: Load['stages'];
  bottleneck?: Load['bottleneck'];
  error?: unknown;
}

function describeDevices(segments: Segment[]): string {
  const places = segments
    .filter(({ devices }) => devices.length > 0)
    .map((segment) => `${describePlace(segment)} for ${segment.steps.map(({ label }) => label).join(', ')}`);
  return `Device: ${places.join('; ') || 'cpu'}`;
}

function unreadable({ failures }: Progress, sink: Sink): RunError | undefined {
  if (failures.length === 0) return undefined;
  // A per-clip output takes changed inputs as they come, and --redo would remove the clips of its earlier inputs.
  const redo = 'clips' in sink ? '' : '. After replacing one or taking it out of the inputs, add --redo';
  return new RunError(
    `The dataset is not published, because ${failures.length} of its input shards could not be read:` +
      `${listSome(failures.map(({ error }) => error))}\n` +
      `Run again to retry them${redo}`,
  );
}

function incomplete({ store, unfinished, counts, holdings }: Ledger): RunError {
  const missing = unfinished.map(({ name, records }) => {
    const last = records.at(-1);
    return `${name}: ${last ? `stops after ${last.firstRow + last.counts.read} rows` : 'not started'}`;
  });
  return new RunError(
    `${store.location} is not published: ${missing.length} of its ${holdings.shards} input shards are unfinished ` +
      `(${counts.read} rows are done):${listSome(missing)}\nRun or submit the pipeline again, with any number of tasks`,
  );
}

async function refuseMisuse(sink: Sink, { task, redo, finalize }: RunOptions): Promise<void> {
  if (task && redo) throw new UsageError('Tasks cannot each --redo. Run `wavemill finalize --redo` once, before them');
  if (task && 'overwrite' in sink && sink.overwrite) {
    throw new UsageError('Tasks cannot each `overwrite` an output. Delete it, or choose a new one');
  }
  if (finalize && !(await sink.store.read(RUN_PATH))) {
    throw new RunError(`No task has written to ${sink.store.location}, so there is nothing to publish`);
  }
}

/** Runs or resumes a pipeline. It does not throw: a failure is the summary's `error`. */
export async function runPlan(plan: Plan, options: RunOptions = {}): Promise<Summary> {
  const { limit = Infinity, redo = false, task, finalize = false } = options;
  const started = performance.now();
  const session = new Session(options);
  const { stop, context, metrics, log } = session;
  // The sink outlives a stop, to commit what it has.
  const stopSink = new AbortController();
  let progress: Progress | undefined;
  const flushMs = FLUSH_MS[task ? 'task' : 'alone'];
  session.onInterrupt(() => setTimeout(() => stopSink.abort(options.signal?.reason), progress ? flushMs : 0).unref());

  let ledger: Ledger | undefined;
  let before = noCounts();
  const summary: Pick<Summary, 'status' | 'output' | 'error' | 'notes'> = { status: 'failed' };
  try {
    const { source: whole, devices } = await session.open(plan);
    const source = shareOf(whole, task);
    const sink = await located(plan.sink, () =>
      plan.sink.spec.open(plan.sink.options, session.contextFor(stopSink.signal), plan.layout),
    );
    session.onClose(() => sink.store.release());
    summary.output = sink.store.location;
    await refuseMisuse(sink, options);
    const { stages } = await prepareStages(plan, context);
    const { shelf, settings } = storedForm(plan, stages, sink, redo);
    const columns = () => located(plan.sink, () => typeColumns(plan, whole, stop.signal));
    const opening = { settings, shards: whole.shards, redo, task, finalize, typeColumns: columns };
    ledger = await openLedger(sink.store, shelf, opening, context);

    before = ledger.counts;
    progress = new Progress(
      source.shards,
      ledger.inputs.map(({ records }) => records),
    );
    metrics.progress = progress;
    if (before.read > 0 && !finalize) log(`${summary.output} accounts for ${before.read} rows already`);
    if (finalize && !ledger.finished) throw incomplete(ledger);

    if (!ledger.finished && progress.counts.read < limit) {
      const segments = planSegments(stages, devices, plan.runtime.workers);
      log(describeDevices(segments));
      options.onStart?.(progress, metrics);
      await pump({ plan, source, segments, ledger, progress, session, limit });
    }
    stop.signal.throwIfAborted();
    // A task has seen only its share of the rows, so `finalize` judges them all.
    const failure =
      unreadable(progress, sink) ??
      (task ? undefined : progress.nothingWritten()) ??
      progress.overBudget(plan.maxRejectRate, !task);
    if (failure) throw failure;
    if (ledger.finished && !task) summary.notes = await ledger.publish();
    summary.status = !ledger.finished ? 'limited' : task ? 'unfinalized' : 'complete';
  } catch (error) {
    const interrupted =
      options.signal?.aborted && (stopSink.signal.aborted || !progress || error === options.signal.reason);
    if (interrupted) summary.status = 'interrupted';
    else summary.error = error;
  }
  await session.close();
  stopSink.abort();

  const counts = ledger?.counts ?? noCounts();
  const seconds = (performance.now() - started) / 1000;
  const inputs = ledger?.inputs ?? [];
  const done = inputs.filter(({ records }) => records.at(-1)?.last).length;
  const { stages, bottleneck } = metrics.line?.overall() ?? {};
  return {
    ...summary,
    ...counts,
    shards: { total: inputs.length, done, failed: progress?.failures ?? [] },
    seconds,
    timesRealTime: (counts.audioSeconds - before.audioSeconds) / seconds,
    stages,
    bottleneck,
  };
}
