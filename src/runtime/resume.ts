// Decides whether a run may continue in an existing output, and which of its records still hold.
import { isDeepStrictEqual } from 'node:util';
import { RunError } from '../core/errors.js';
import { isMap } from '../core/json.js';
import type { Shard } from '../core/source.js';
import { flawOf, type Output, type PartRecord, type RunDescription, recordsByInput } from './records.js';

const SHOWN = 5;
/** Files that people and their systems leave in a place that they think of as empty. */
const HARMLESS =
  /^(README\.md|LICENSE(\.\w+)?|\.gitignore|\.gitattributes|\.DS_Store|Thumbs\.db|desktop\.ini|\.git\/.*)$/;

export function listSome(lines: string[]): string {
  const more = lines.length > SHOWN ? [`and ${lines.length - SHOWN} more`] : [];
  return [...lines.slice(0, SHOWN), ...more].map((line) => `\n  ${line}`).join('');
}

export function refuseOtherData(location: string, paths: string[]): void {
  const others = paths.filter((path) => !HARMLESS.test(path));
  if (others.length === 0) return;
  throw new RunError(
    `${location} holds other data, which is never overwritten:${listSome(others)}\nChoose a new output`,
  );
}

function differences(before: unknown, now: unknown, path: string[] = []): string[] {
  if (isMap(before) && isMap(now)) {
    const keys = new Set([...Object.keys(before), ...Object.keys(now)]);
    return [...keys].flatMap((key) => differences(before[key], now[key], [...path, key]));
  }
  const show = (value: unknown) => JSON.stringify(value) ?? 'absent';
  return isDeepStrictEqual(before, now) ? [] : [`${path.join('.')}: was ${show(before)}, is now ${show(now)}`];
}

function settingChanges(before: RunDescription['settings'], now: RunDescription['settings']): string[] {
  const changes = differences(before, now);
  const order = ({ stages }: RunDescription['settings']) => ({ 'the order of stages': Object.keys(stages) });
  return changes.length > 0 ? changes : differences(order(before), order(now));
}

/** Null means unknown, as for a file whose server was down when the inputs were listed. */
function contentChange(records: PartRecord[], shard: Shard): string | undefined {
  for (const key of ['size', 'version'] as const) {
    const before = records.map(({ input }) => input[key]).find((value) => value !== null && value !== shard[key]);
    if (before !== undefined && shard[key] !== null) return `its ${key} was ${before} and is now ${shard[key]}`;
  }
  return undefined;
}

export interface Resumption {
  /** One per shard, in the shards' order. */
  inputs: (RunDescription['inputs'][number] & { records: PartRecord[] })[];
  /** The column types to keep to, unless the output starts afresh. */
  columns?: RunDescription['columns'];
}

export interface Attempt {
  location: string;
  settings: RunDescription['settings'];
  shards: Shard[];
  /** Accept a changed set of inputs, discarding what was made from those that have changed or gone. */
  redo: boolean;
}

export function planResume(output: Output | undefined, { location, settings, shards, redo }: Attempt): Resumption {
  if (!output) return { inputs: shards.map(({ name }, number) => ({ number, name, records: [] })) };
  const recorded = recordsByInput(output);
  const written = (records: PartRecord[]) => records.reduce((sum, { counts }) => sum + counts.written, 0);
  let unused = output.run.inputs.reduce((most, { number }) => Math.max(most, number), -1) + 1;
  const afresh = ({ name }: Shard) => ({ number: unused++, name, records: [] });

  const changedSettings = settingChanges(output.run.settings, settings);
  // An output without a single row has nothing to lose, and is usually a first try with a wrong option.
  const empty = written([...recorded.values()].flat()) === 0;
  if (changedSettings.length > 0) {
    if (empty) return { inputs: shards.map(afresh) };
    throw new RunError(
      `${location} was started with other settings:${listSome(changedSettings)}\n` +
        'Go back to those, or write to a new output',
    );
  }

  const changes: string[] = [];
  const left = new Map(output.run.inputs.map(({ name, number }) => [name, number]));
  let discarded = 0;
  const inputs = shards.map((shard) => {
    const number = left.get(shard.name);
    left.delete(shard.name);
    const records = number === undefined ? [] : recorded.get(number)!;
    const change =
      number === undefined ? 'it is new' : (contentChange(records, shard) ?? flawOf(records, output.paths));
    if (!change) return { number: number!, name: shard.name, records };
    changes.push(`${shard.name}: ${change}`);
    discarded += written(records);
    return afresh(shard);
  });
  for (const [name, number] of left) {
    changes.push(`${name}: it is no longer among the inputs`);
    discarded += written(recorded.get(number)!);
  }
  if (changes.length > 0 && !redo && !empty) {
    throw new RunError(
      `The inputs no longer match what ${location} was made from:${listSome(changes)}\n` +
        `Restore them, or add --redo to go on with the inputs as they are now, which discards ${discarded} written rows`,
    );
  }
  return { inputs, columns: empty ? undefined : output.run.columns };
}
