import { sizeOf } from '../../core/arrays.js';
import type { Matrix, Value } from '../../core/clip.js';
import { RunError } from '../../core/errors.js';
import type { Tensors } from '../graph/session.js';
import { ARRAYS, framesOf, type Output } from './options.js';

/** Where a clip was in the batch that the model was given. */
export interface Place {
  index: number;
  count: number;
  /** Its samples, without and with padding. */
  length: number;
  width: number;
  rate: number;
}

/** One clip's part of an output, without the frames of its padding. Throws if the output is not as declared. */
export function cellOf(column: string, output: Output, { type, data, shape }: Tensors[string], place: Place): Value {
  const { axes, dtype } = output;
  const { index, count, length, width, rate } = place;
  const unlike = (why: string) =>
    new RunError(`\`outputs.${column}\` does not fit the model, which gave ${type} [${shape.join(', ')}]: ${why}`);
  if (type === 'float16' || type === 'string') throw unlike('only integers, float32 and float64 are supported');
  if (shape.length !== axes.length) throw unlike(`\`axes\` names ${axes.length} axes`);
  if ((shape[axes.indexOf('batch')] ?? 1) !== count) throw unlike(`\`batch\` should be an axis of ${count}`);
  if (axes.includes('time')) {
    const expected = framesOf(output, width, rate);
    if (expected === undefined && length < width) throw unlike('it takes padding, so `frameRate` is needed');
    if (expected !== undefined && expected !== shape[axes.indexOf('time')]) {
      throw unlike(`by \`frameRate\` and \`window\`, ${width} samples should give ${expected} steps of \`time\``);
    }
  }

  const strideOf = (axis: number) => sizeOf(shape.slice(axis + 1));
  const kept = axes.flatMap((axis, i) => {
    const size = (axis === 'time' ? framesOf(output, length, rate) : undefined) ?? shape[i]!;
    return axis === 'batch' ? [] : { size, stride: strideOf(i) };
  });
  const none = { size: 1, stride: 0 };
  const [rows, columns] = [kept.at(-2) ?? none, kept.at(-1) ?? none];
  const first = index * strideOf(axes.indexOf('batch'));
  const values = new ARRAYS[dtype](rows.size * columns.size);
  for (let row = 0, to = 0; row < rows.size; row++) {
    for (let i = 0, from = first + row * rows.stride; i < columns.size; i++, to++, from += columns.stride) {
      const value = Number(data[from]);
      values[to] = value;
      if (dtype !== 'float32' && values[to] !== value) throw unlike(`${value} is no ${dtype}`);
    }
  }
  return kept.length === 2 ? { data: values, width: columns.size } : kept.length === 1 ? values : values[0]!;
}

/** What rounding may move a value by, as a share of the largest in its column. */
const TOLERANCE = 1e-4;

function valuesOf(cell: Value | undefined): number[] {
  if (typeof cell === 'number') return [cell];
  return [...(ArrayBuffer.isView(cell) ? cell : (cell as Matrix).data)];
}

/** Whether two results for one clip differ by no more than rounding. */
export function alike(one: Record<string, Value>, other: Record<string, Value>): boolean {
  return Object.keys(one).every((column) => {
    const [a, b] = [valuesOf(one[column]), valuesOf(other[column])];
    const slack = TOLERANCE * a.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
    return a.length === b.length && a.every((value, i) => Math.abs(value - b[i]!) <= slack);
  });
}
