import type { Clip } from '../core/clip.js';
import type { Component } from '../core/component.js';
import { OptionError, RunError, UsageError } from '../core/errors.js';
import { asJson } from '../core/json.js';
import type { SourceSpec } from '../core/source.js';
import type { Facts, StageSpec } from '../core/stage.js';
import { log } from '../io/terminal.js';
import { arrangeStages, withSink } from '../pipeline/arrange.js';
import { describeProblem, type Problem } from '../pipeline/document.js';
import { outline } from '../pipeline/schema.js';
import { validate } from '../pipeline/validate.js';
import { type DroppedRow, iterateFlow } from '../runtime/iterate.js';
import type { Configured, Flow, Plan } from '../runtime/plan.js';
import { runPlan, type Summary } from '../runtime/run.js';
import { clipInput, type History, histories } from './clip-input.js';
import type { Settings } from './settings.js';
import { sharedSource } from './share.js';

/** What a chain of wavemill streams has to do. */
export interface Recipe {
  input: Configured<SourceSpec> | AsyncIterable<unknown>;
  stages: Configured<StageSpec>[];
  settings: Settings;
}

const refusal = (problems: Problem[]) => new UsageError(problems.map(describeProblem).join('\n'));

/** Checks a component's options as a pipeline file's would be. */
export function configure<Spec extends Component<Options>, Options = unknown>(
  spec: Spec,
  given: unknown,
): Configured<Spec, Options> {
  const problems: Problem[] = [];
  const options = validate(spec.options, given, [spec.name], problems) as Options;
  if (problems.length > 0) throw refusal(problems);
  const locate = (error: unknown) =>
    error instanceof OptionError ? refusal([{ path: [spec.name, ...error.path], message: error.message }]) : error;
  return { spec, options, locate };
}

/** Undefined if the input is a stream without a single clip. */
async function flowOf({ input, stages, settings }: Recipe): Promise<Flow | undefined> {
  const problems: Problem[] = [];
  const { rejects, runtime } =
    validate(outline, { rejects: settings.rejects, runtime: settings.runtime }, [], problems) ?? {};
  if (!rejects || !runtime) throw refusal(problems);
  const supplied = 'spec' in input ? undefined : await clipInput(input);
  const source = 'spec' in input ? input : supplied && configure(supplied.spec, {});
  if (!source) return undefined;
  const arranged = arrangeStages(stages, supplied?.layout);
  return {
    ...arranged,
    source: { ...source, spec: sharedSource(source.spec, settings) },
    fields: [...new Set([...arranged.fields, ...(settings.meta ?? [])])],
    facts: supplied?.facts,
    maxRejectRate: rejects.maxRate,
    runtime,
  };
}

export async function* clipsOf(recipe: Recipe, signal: AbortSignal): AsyncGenerator<Clip> {
  const flow = await flowOf(recipe);
  if (!flow) return;
  const settings = { log, ...recipe.settings };
  const logReject = ({ outcome, id, shard, stage, detail }: DroppedRow) =>
    outcome === 'rejected' && settings.log(`wavemill: ${id} in ${shard} is rejected by ${stage}: ${detail}`);
  const history: History = { layout: flow.layout };
  const onPrepared = (facts: Facts) => Object.assign(history, { facts });
  const shared = settings.share !== undefined;
  for await (const clip of iterateFlow(flow, { onDrop: logReject, ...settings, onPrepared, shared, signal })) {
    histories.set(clip.columns, history);
    yield clip;
  }
}

/** Runs a plan, and throws unless it ran to its end or its limit. */
export async function runToEnd(plan: Plan, settings: Settings): Promise<Summary> {
  const summary = await runPlan(plan, { log, ...settings });
  if (summary.status === 'interrupted') throw settings.signal?.reason;
  if (summary.status === 'failed') throw summary.error;
  return summary;
}

export async function writeAll(recipe: Recipe, sink: Plan['sink'], signal: AbortSignal): Promise<Summary> {
  const flow = await flowOf(recipe);
  if (!flow) throw new RunError('Nothing was written: the stream had no clips');
  const entry = ({ spec, options }: Configured<Component<unknown>>) => ({ [spec.name]: options });
  const definition = asJson({ source: entry(flow.source), stages: recipe.stages.map(entry), sink: entry(sink) });
  return runToEnd({ ...withSink(flow, sink), definition }, { ...recipe.settings, signal });
}
