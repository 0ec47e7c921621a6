// Decides whether a run may continue in an existing output, and which of its records still hold.
import { isDeepStrictEqual } from 'node:util';
import { RunError } from '../../core/errors.js';
import { isMap } from '../../core/json.js';
import type { Shard } from '../../core/source.js';
import type { Task } from '../../core/store.js';
import { owns } from '../task.js';
import { countsOf, flawOf, type Output, type PartRecord, type RunDescription, recordsByInput } from './records.js';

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
  /** The records of the retired inputs, oldest first. */
  retired: PartRecord[];
  /** The column types to keep to, unless the output starts afresh. */
  columns?: RunDescription['columns'];
}

/** What a per-clip output knows of itself. It takes changed inputs as they come, and keeps the clips that it has. */
export interface Review {
  /** The inputs to read again, by number. */
  stale: Set<number>;
  overwrite: boolean;
  published: boolean;
}

export interface Attempt {
  location: string;
  settings: RunDescription['settings'];
  shards: Shard[];
  /** Accept a changed set of inputs, discarding what was made from those that have changed or gone. */
  redo: boolean;
  task?: Task;
  /** The attempt will read nothing. */
  finalize: boolean;
  review?: Review;
}

function firstUnusedNumber({ run, journals }: Output): number {
  const used = [...run.inputs, ...[...journals.values()].flatMap(({ records }) => records.map(({ input }) => input))];
  return used.reduce((most, { number }) => Math.max(most, number), -1) + 1;
}

export function planResume(output: Output | undefined, attempt: Attempt): Resumption {
  const { location, settings, shards, redo, task, finalize, review } = attempt;
  if (!output) return { inputs: shards.map(({ name }, number) => ({ number, name, records: [] })), retired: [] };
  const recorded = recordsByInput(output);
  const retired = [...recordsByInput(output, output.run.retired ?? []).values()].flat();
  let unused = firstUnusedNumber(output);
  const afresh = ({ name }: Shard) => ({ number: unused++, name, records: [] });

  const changedSettings = settingChanges(output.run.settings, settings);
  // An output without a single row has nothing to lose, and is usually a first try with a wrong option.
  const empty = countsOf([...retired, ...[...recorded.values()].flat()]).written === 0;
  const overwrite = review?.overwrite && !finalize && output.run.settings.format === settings.format;
  if (changedSettings.length > 0 ? empty || overwrite : overwrite && review.published) {
    return { inputs: shards.map(afresh), retired: [] };
  }
  if (changedSettings.length > 0) {
    const anew = review ? "set the sink's `overwrite` to make every clip again, " : '';
    throw new RunError(
      `${location} was started with other settings:${listSome(changedSettings)}\n` +
        `Go back to those, ${anew}or write to a new output`,
    );
  }

  // The audio of a rejected row may have been mended since, or, where nothing was written, the way to it.
  const ended = review && [...recorded.values()].every((records) => records.at(-1)?.last);
  const retry = (empty || ended) && !task && !finalize;
  const isStale = (number: number) =>
    review?.stale.has(number) || (retry && recorded.get(number)!.some(({ rejects }) => rejects));
  const changes: string[] = [];
  let discarded = 0;
  function leave(name: string, records: PartRecord[], change: string, flaw?: string): void {
    if (review && !flaw) return void retired.push(...records);
    changes.push(`${name}: ${change}`);
    discarded += countsOf(records).written;
  }

  const left = new Map(output.run.inputs.map(({ name, number }) => [name, number]));
  const inputs = shards.map((shard, position) => {
    const number = left.get(shard.name);
    left.delete(shard.name);
    const records = number === undefined ? [] : recorded.get(number)!;
    // Another task's newest files may be missing from the listing.
    const flaw = owns(task, position) ? flawOf(records, output) : undefined;
    const change = number === undefined ? 'it is new' : (contentChange(records, shard) ?? flaw);
    if (!change && !isStale(number!)) return { number: number!, name: shard.name, records };
    leave(shard.name, records, change ?? '', flaw);
    return afresh(shard);
  });
  for (const [name, number] of left) leave(name, recorded.get(number)!, 'it is no longer among the inputs');
  if (changes.length > 0 && !redo && !empty) {
    throw new RunError(
      `The inputs no longer match what ${location} was made from:${listSome(changes)}\n` +
        `Restore them, or ${task ? 'run `wavemill finalize --redo` first' : 'add --redo'} to go on with the inputs as ` +
        `they are now, which discards ${discarded} written rows`,
    );
  }
  return { inputs, retired, columns: empty ? undefined : output.run.columns };
}
