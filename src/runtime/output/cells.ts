// Arrow stores whatever it is given, rounded, wrapped around or emptied, so what a stage made is checked first.
import { inspect } from 'node:util';
import type { Clip, Value } from '../../core/clip.js';
import { Rejection, RunError } from '../../core/errors.js';
import { isMap } from '../../core/json.js';
import type { DataType } from '../../core/layout.js';
import type { Column } from '../../core/sink.js';
import type { ColumnPlan } from './columns.js';

const isNumber = (value: unknown) => typeof value === 'number';
const isInteger = (bits: number) => (value: unknown) =>
  Number.isInteger(value) && -(2 ** (bits - 1)) <= (value as number) && (value as number) < 2 ** (bits - 1);

/** What a scalar of each type may be, and the typed arrays that hold nothing else. */
const TYPES: Record<DataType, { holds(value: unknown): boolean; arrays: (new () => unknown)[] }> = {
  string: { holds: (value) => typeof value === 'string', arrays: [] },
  binary: { holds: (value) => value instanceof Uint8Array, arrays: [] },
  bool: { holds: (value) => [true, false, 0, 1].includes(value as boolean), arrays: [Uint8Array] },
  int8: { holds: isInteger(8), arrays: [Int8Array] },
  int16: { holds: isInteger(16), arrays: [Int16Array] },
  int32: { holds: isInteger(32), arrays: [Int32Array, Int16Array] },
  int64: { holds: (value) => typeof value === 'bigint' && BigInt.asIntN(64, value) === value, arrays: [] },
  float32: { holds: isNumber, arrays: [Float32Array, Float64Array] },
  float64: { holds: isNumber, arrays: [Float32Array, Float64Array] },
};

function isList(value: unknown, dtype: DataType): value is ArrayLike<number> {
  const { holds, arrays } = TYPES[dtype];
  if (dtype === 'string' || dtype === 'binary') return false;
  if (arrays.some((kind) => value instanceof kind)) return true;
  return (ArrayBuffer.isView(value) || Array.isArray(value)) && (value as unknown[]).every(holds);
}

function fits(cell: unknown, { dtype, rank }: Column): boolean {
  if (rank === 0) return cell === null || TYPES[dtype].holds(cell);
  if (rank === 1) return isList(cell, dtype);
  if (Array.isArray(cell)) return cell.every((row) => isList(row, dtype));
  return isMap(cell) && isList(cell.data, dtype) && Number.isInteger(cell.data.length / Number(cell.width));
}

/** The value that a stage has given a clip for a column. Throws unless the column can hold it as it is. */
function stageCell(clip: Clip, column: Column): Value {
  const { name, dtype, rank } = column;
  const given = clip.columns[name];
  const cell = dtype === 'int64' && Number.isSafeInteger(given) ? BigInt(given as number) : given;
  if (fits(cell, column)) return cell!;
  const stage = `The stage that declares the column \`${name}\``;
  if (cell === undefined) throw new RunError(`${stage} did not set it on ${clip.id}`);
  const shown = inspect(given, { maxArrayLength: 5, maxStringLength: 40, breakLength: Infinity });
  throw new RunError(`${stage} as ${dtype} of rank ${rank} set it to ${shown} on ${clip.id}, which does not fit`);
}

export function toText(value: unknown): string {
  if (typeof value !== 'object') return String(value);
  return JSON.stringify(value, (_, inner) => {
    if (typeof inner === 'bigint') return Number.isSafeInteger(Number(inner)) ? Number(inner) : String(inner);
    return ArrayBuffer.isView(inner) ? Array.from(inner as Uint8Array) : inner;
  });
}

function metadataCell(value: unknown, { name, dtype }: Column): Value {
  if (value == null) return null;
  if (dtype === 'string') return toText(value);
  if (dtype === 'float64' && typeof value === 'number') return value;
  const text = toText(value).trim().toLowerCase();
  if (text === '') return null;
  if (dtype === 'bool' && /^(true|false|0|1)$/.test(text)) return text === 'true' || text === '1';
  if (dtype === 'int64' && /^-?\d+$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text))
    return BigInt(text);
  if (dtype === 'float64' && !Number.isNaN(Number(text))) return Number(text);
  throw new Rejection(
    'bad_metadata',
    `\`${name}\` is "${toText(value).slice(0, 80)}", which its ${dtype} column cannot hold; ` +
      `\`{ ${name}: string }\` in \`columns\` takes any value`,
  );
}

function clipCell(clip: Clip, name: string): Value {
  if (name === 'audio') return clip.audio?.samples ?? clip.encoded ?? null;
  if (name === 'sampling_rate') return clip.audio?.rate ?? null;
  return clip[name as 'id' | 'shard' | 'text' | 'speaker' | 'duration'];
}

/** A clip's row of the output. Throws a `Rejection` if a metadata value does not fit its column. */
export function cellsOf(clip: Clip, plans: ColumnPlan[], columns: Column[]): Value[] {
  return plans.map(({ name, from }, i) => {
    if (from === 'clip') return clipCell(clip, name);
    return from === 'metadata' ? metadataCell(clip.meta[name], columns[i]!) : stageCell(clip, columns[i]!);
  });
}
