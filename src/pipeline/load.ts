import { createReadStream, existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import type { Json } from '../core/clip.js';
import type { Component } from '../core/component.js';
import { messageOf, OptionError, UsageError } from '../core/errors.js';
import { isMap } from '../core/json.js';
import { LIMITS } from '../core/limits.js';
import type { SinkSpec } from '../core/sink.js';
import type { SourceSpec } from '../core/source.js';
import type { StageSpec } from '../core/stage.js';
import { suggest } from '../core/suggest.js';
import type { Configured, Plan } from '../runtime/plan.js';
import { arrangeStages, withSink } from './arrange.js';
import { type Path, PipelineDocument, type Problem } from './document.js';
import { importStage } from './own-stage.js';
import { SINKS, SOURCES, STAGES } from './registry.js';
import { outline } from './schema.js';
import { validate } from './validate.js';
import { fillVars, withVars } from './vars.js';

const SHIPPED = fileURLToPath(new URL('../../../pipelines', import.meta.url));

/** A path, or the name of a pipeline that ships with wavemill. */
function findFile(given: string): string {
  const shipped = readdirSync(SHIPPED).map((file) => basename(file, '.yaml'));
  const name = given.replace(/^pipelines\/|\.yaml$/g, '');
  if (existsSync(given) && !(given === name && shipped.includes(name))) return given;
  if (shipped.includes(name)) return join(SHIPPED, `${name}.yaml`);
  throw new UsageError(`${given}: no such file. For a pipeline that ships with wavemill, ${suggest(name, shipped)}`);
}

/** Turns a pipeline's text into a plan, or throws a `UsageError` that lists its mistakes. `file` names it in those. */
export async function parsePipeline(text: string, file: string, sets: string[] = []): Promise<Plan> {
  const document = new PipelineDocument(file, text);
  if (!isMap(document.data)) {
    throw document.error([{ path: [], message: 'a pipeline is a map with `source`, `stages` and `sink`' }]);
  }
  const { vars, ...body } = document.data;
  const { filled, problems } = fillVars(body, isMap(vars) ? vars : {}, sets);
  if (problems.length > 0) throw document.error([...problems, ...misspeltSections(document.data)]);
  const given: Record<string, unknown> = { vars, ...(filled as object) };
  const settings = validate(outline, given, [], problems);

  async function configure<Spec extends Component<unknown>>(
    kind: 'source' | 'stage' | 'sink',
    known: Record<string, Spec>,
    entry: unknown,
    path: Path,
  ): Promise<Configured<Spec> | undefined> {
    const fail = (path: Path, message: string) => void problems.push({ path, message });
    const names = Object.keys(known);
    const entries = typeof entry === 'string' ? [[entry, {}] as const] : isMap(entry) ? Object.entries(entry) : [];
    if (entries.length === 0) return fail(path, `needs the name of a ${kind} and its options; ${suggest('', names)}`);
    const [name, options] = entries[0]!;
    if (entries.length > 1) {
      const advice = `indent it further to make it an option of \`${name}\``;
      return fail([...path, entries[1]![0]], `a ${kind} is a map with one key; ${advice}`);
    }
    const here = [...path, name];
    let spec = names.includes(name) ? known[name] : undefined;
    if (kind === 'stage' && /^\.{0,2}\//.test(name)) {
      try {
        spec = (await importStage(name, dirname(file))) as unknown as Spec;
      } catch (error) {
        return fail(here, `cannot be loaded: ${messageOf(error)}`);
      }
    }
    if (!spec) {
      const advice = suggest(name, names);
      const own = kind === 'stage' && !advice.endsWith('?') ? '. The path of a stage of your own starts with ./' : '';
      return fail(here, `unknown ${kind}; ${advice}${own}`);
    }
    return {
      spec,
      options: validate(spec.options, options ?? {}, here, problems),
      locate: (error) =>
        error instanceof OptionError
          ? document.error([withVars({ path: [...here, ...error.path], message: error.message }, body)])
          : error,
    };
  }

  const source = await configure<SourceSpec>('source', SOURCES, given.source, ['source']);
  const stages = await Promise.all(
    (Array.isArray(given.stages) ? given.stages : []).map((entry, i) =>
      configure<StageSpec>('stage', STAGES, entry, ['stages', i]),
    ),
  );
  const sink = (await configure<SinkSpec>('sink', SINKS, given.sink, ['sink'])) as Plan['sink'] | undefined;
  if (problems.length > 0 || !settings || !source || !sink)
    throw document.error(problems.map((problem) => withVars(problem, body)));

  return {
    source,
    ...withSink(arrangeStages(stages.flatMap((stage) => stage ?? [])), sink),
    maxRejectRate: settings.rejects.maxRate,
    runtime: settings.runtime,
    definition: filled as Json,
  };
}

/** `Vars:` makes every reference fail; this names the cause. */
function misspeltSections(data: Record<string, unknown>): Problem[] {
  const problems: Problem[] = [];
  validate(outline, data, [], problems);
  return problems.filter(({ path }) => path.length === 1);
}

/** Reads a pipeline file, given by path or by the name of a shipped one. */
export async function readPipeline(given: string): Promise<{ file: string; text: string }> {
  const file = findFile(given);
  const bytes = await buffer(createReadStream(file, { end: LIMITS.pipelineBytes })).catch((error) => {
    throw new UsageError(`${file}: cannot be read: ${messageOf(error)}`);
  });
  if (bytes.length > LIMITS.pipelineBytes) {
    throw new UsageError(`${file}: a pipeline file may be at most ${LIMITS.pipelineBytes / 2 ** 20} MiB`);
  }
  return { file, text: new TextDecoder().decode(bytes) };
}

/** Reads and checks a pipeline file, given by path or by the name of a shipped one. */
export async function loadPipeline(given: string, sets: string[] = []): Promise<Plan> {
  const { file, text } = await readPipeline(given);
  return parsePipeline(text, file, sets);
}
