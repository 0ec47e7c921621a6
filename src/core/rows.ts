import type { NumberArray, Value } from './clip.js';
import { UsageError } from './errors.js';

/** A cell of rank 2 as a list of rows, such as `codes[codebook][frame]`. No number is copied. */
export function toRows(value: Value | undefined): NumberArray[] {
  if (Array.isArray(value)) return value;
  if (typeof value !== 'object' || !value || !('data' in value))
    throw new UsageError('toRows takes a column of rank 2');
  const { data, width } = value;
  return Array.from({ length: data.length / width }, (_, row) => data.subarray(row * width, (row + 1) * width));
}
