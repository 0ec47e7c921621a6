import { type Counts, noCounts } from '../core/counts.js';
import { RunError } from '../core/errors.js';
import { asJson } from '../core/json.js';
import { typeColumns } from './columns.js';
import { Ledger } from './ledger.js';
import { located, type Plan } from './plan.js';
import { prepareStages } from './prepare.js';
import { Progress } from './progress.js';
import { pump } from './pump.js';
import { listSome } from './resume.js';
import { planSegments, type Segment } from './segments.js';
import { Session, type SessionOptions } from './session.js';

/** How long an interrupted run may take to store what it has. */
const FLUSH_MS = 10_000;

export interface RunOptions extends SessionOptions {
  /** Discard what was made from inputs that have changed or gone, instead of refusing them. */
  redo?: boolean;
  /** Called once, when rows are about to flow. */
  onStart?(progress: Progress): void;
}

/** The counts are those of the whole output as it is stored, earlier attempts included. */
export interface Summary extends Counts {
  status: 'complete' | 'limited' | 'interrupted' | 'failed';
  output?: string;
  shards: { total: number; done: number; failed: { shard: string; error: string }[] };
  /** The next two are of this attempt alone. */
  seconds: number;
  timesRealTime: number;
  error?: unknown;
}

function describeDevices(segments: Segment[]): string {
  const places = segments.flatMap(({ steps, devices }) => {
    const [first] = devices;
    if (!first) return [];
    const where =
      first.provider === 'cpu'
        ? `cpu (${devices.length} ${devices.length === 1 ? 'worker' : 'workers'})`
        : `${first.provider}:${devices.map(({ index }) => index).join(',')}`;
    return [`${where} for ${steps.map(({ label }) => label).join(', ')}`];
  });
  return `Device: ${places.join('; ') || 'cpu'}`;
}

function unreadable({ failures }: Progress): RunError | undefined {
  if (failures.length === 0) return undefined;
  return new RunError(
    `The dataset is not published, because ${failures.length} of its input shards could not be read:` +
      `${listSome(failures.map(({ error }) => error))}\n` +
      'Run again to retry them. After replacing one or taking it out of the inputs, add --redo',
  );
}

/** Runs or resumes a pipeline. It does not throw: a failure is the summary's `error`. */
export async function runPlan(plan: Plan, options: RunOptions = {}): Promise<Summary> {
  const { limit = Infinity, redo = false } = options;
  const started = performance.now();
  const session = new Session(options);
  const { stop, context, metrics, log } = session;
  // The sink outlives a stop, to commit what it has.
  const stopSink = new AbortController();
  let progress: Progress | undefined;
  session.onInterrupt(() => setTimeout(() => stopSink.abort(options.signal?.reason), progress ? FLUSH_MS : 0).unref());

  let ledger: Ledger | undefined;
  let before = noCounts();
  const summary: Pick<Summary, 'status' | 'output' | 'error'> = { status: 'failed' };
  try {
    const { source, devices } = await session.open(plan);
    const sink = await located(plan.sink, () =>
      plan.sink.spec.open(plan.sink.options, session.contextFor(stopSink.signal)),
    );
    session.onClose(() => sink.store.release());
    summary.output = sink.store.location;
    const { stages } = await prepareStages(plan, context);

    ledger = await Ledger.open(
      sink,
      {
        settings: {
          format: sink.format.name,
          source: asJson({ [plan.source.spec.name]: plan.source.spec.settings(plan.source.options) }),
          stages: Object.fromEntries(stages.map(({ label, settings }) => [label, asJson(settings)])),
          columns: asJson(plan.sink.options.columns ?? plan.columns.map(({ name }) => name)),
        },
        shards: source.shards,
        redo,
        definition: plan.definition,
        provenance: Object.fromEntries(
          stages.flatMap(({ label, provenance }) => (provenance ? [[label, provenance]] : [])),
        ),
        typeColumns: () => located(plan.sink, () => typeColumns(plan, source, stop.signal)),
      },
      context,
    );
    before = ledger.counts;
    progress = new Progress(
      source.shards,
      ledger.inputs.map(({ records }) => records),
    );
    for (const [state, shards] of Object.entries(progress.snapshot().shards)) metrics.shards.set({ state }, shards);
    if (before.read > 0) log(`${summary.output} accounts for ${before.read} rows already`);

    if (!ledger.finished && before.read < limit) {
      const segments = planSegments(stages, devices, plan.runtime.workers);
      log(describeDevices(segments));
      options.onStart?.(progress);
      await pump({ plan, source, segments, sink, ledger, progress, session, limit });
    }
    stop.signal.throwIfAborted();
    const failure = unreadable(progress) ?? progress.nothingWritten() ?? progress.overBudget(plan.maxRejectRate, true);
    if (failure) throw failure;
    if (ledger.finished) await ledger.publish();
    summary.status = ledger.finished ? 'complete' : 'limited';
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
  return {
    ...summary,
    ...counts,
    shards: { total: inputs.length, done, failed: progress?.failures ?? [] },
    seconds,
    timesRealTime: (counts.audioSeconds - before.audioSeconds) / seconds,
  };
}
