import { z } from 'zod';
import { addColumns, type ColumnType } from '../core/layout.js';
import type { SinkOptions, SinkSpec } from '../core/sink.js';
import type { SourceSpec } from '../core/source.js';
import { defineStage, type Processor, type StageSpec } from '../core/stage.js';
import { withCode } from '../core/stage-code.js';
import { loadPipeline } from '../pipeline/load.js';
import { SINKS, SOURCES, STAGES } from '../pipeline/registry.js';
import type { Plan } from '../runtime/plan.js';
import type { RunOptions, Summary } from '../runtime/run.js';
import { configure, runToEnd } from './recipe.js';
import type { Settings } from './settings.js';
import {
  type ClipStream,
  type SinkStream,
  type StageStream,
  sinkStream,
  sourceStream,
  stageStream,
} from './streams.js';

/** The options may be left out where all of them have defaults. */
type Arguments<Input> =
  Record<never, never> extends Input ? [options?: Input, settings?: Settings] : [options: Input, settings?: Settings];

/** A stream of a source, built in or your own. */
export function source<Options, Input>(
  spec: SourceSpec<Options, Input>,
  ...[options, settings]: Arguments<Input>
): ClipStream {
  return sourceStream(configure<SourceSpec>(spec, options ?? {}), settings ?? {});
}

const streamOf = (spec: StageSpec, options?: unknown, settings?: Settings) =>
  stageStream(configure(spec, options ?? {}), settings ?? {});

/** A stream of a stage of your own. */
export function stage<Options, Assets, Input>(
  spec: StageSpec<Options, Assets, Input>,
  ...[options, settings]: Arguments<Input>
): StageStream {
  return streamOf(withCode(spec), options, settings);
}

function sink<Options extends SinkOptions, Input>(
  spec: SinkSpec<Options, Input>,
  ...[options, settings]: Arguments<Input>
): SinkStream {
  return sinkStream(configure<SinkSpec, SinkOptions>(spec, options ?? {}) as Plan['sink'], settings ?? {});
}

type Factories<Specs, Stream> = {
  [Name in keyof Specs]: Specs[Name] extends { options: z.ZodType<unknown, infer Input> }
    ? (...args: Arguments<Input>) => Stream
    : never;
};

function factories<Specs extends object, Stream>(
  specs: Specs,
  make: (spec: never, ...args: never[]) => Stream,
): Factories<Specs, Stream> {
  const entries = Object.entries(specs).map(([name, spec]) => [
    name,
    (...args: never[]) => make(spec as never, ...args),
  ]);
  return Object.fromEntries(entries);
}

/** The built-in components, under their names in pipeline files and with the same options. */
export const sources = factories(SOURCES, source);
export const stages = factories(STAGES, streamOf);
export const sinks = factories(SINKS, sink);

type Each = Extract<Processor, { each: unknown }>['each'];

/**
 * A stage made of a function, which runs on the main thread. It changes the clip in place, or returns a `Drop`.
 * `columns` declares what it adds to `clip.columns`.
 */
export function each(work: Each, columns: Record<string, ColumnType> = {}): StageStream {
  const spec = defineStage({
    name: 'each',
    description: 'A function',
    runs: 'anywhere',
    options: z.strictObject({}),
    plan: (_, input) => addColumns(input, columns),
    open: () => ({ each: work }),
  });
  return streamOf(withCode(spec, `${work} ${JSON.stringify(columns)}`));
}

/** Runs or resumes a pipeline file, as `wavemill run` does. `set` has the `name=value` texts of `--set`. */
export async function runPipeline(
  file: string,
  options: Omit<RunOptions, 'onStart'> & { set?: string[] } = {},
): Promise<Summary> {
  return runToEnd(await loadPipeline(file, options.set), options);
}
