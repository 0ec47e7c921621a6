// What the checkpoint formats share.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { sizeOf } from '../../core/arrays.js';
import { RunError } from '../../core/errors.js';

/** A model's tensors, read one at a time. */
export interface Weights {
  /** The tensor as float32, in a buffer of its own. Throws, naming it, unless it is there in that shape. */
  read(name: string, shape: number[]): Float32Array;
}

/** `length` float32 values that lie in a file, from the byte `offset` on. */
export interface FileRange {
  path: string;
  offset: number;
  length: number;
}

export interface Checkpoint extends Weights {
  path: string;
  has(name: string): boolean;
  shapeOf(name: string): number[] | undefined;
  /** Like `read`, but says only where the tensor is if its bytes can be used as they lie. */
  locate(name: string, shape: number[]): FileRange | Float32Array;
}

export interface OpenFile {
  size: number;
  damaged(why: string): RunError;
  /** `what` names the bytes, in case the file is too short for them. */
  bytesAt(start: number, length: number, what: string): ArrayBuffer;
}

export interface FloatType {
  bytes: number;
  widen(buffer: ArrayBuffer): Float32Array;
}

/** `readSync` takes less than 2 GiB at a time. */
const MAX_READ_BYTES = 2 ** 30;

function halfToFloat(bits: number): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 0x1f;
  const fraction = bits & 0x3ff;
  if (exponent === 0) return sign * fraction * 2 ** -24;
  if (exponent === 0x1f) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
  return sign * (0x400 + fraction) * 2 ** (exponent - 25);
}

const FLOAT_TYPES = new Map<string, FloatType>([
  ['F64', { bytes: 8, widen: (buffer) => new Float32Array(new Float64Array(buffer)) }],
  ['F32', { bytes: 4, widen: (buffer) => new Float32Array(buffer) }],
  ['F16', { bytes: 2, widen: (buffer) => new Float32Array(new Uint16Array(buffer)).map(halfToFloat) }],
  [
    'BF16',
    {
      bytes: 2,
      widen: (buffer) => new Float32Array(new Uint32Array(new Uint16Array(buffer)).map((x) => x << 16).buffer),
    },
  ],
]);

/** Throws unless the tensor was found, has the shape wanted and holds floats. */
export function checkTensor<T extends { dtype: string; shape: number[] }>(
  path: string,
  name: string,
  found: T | undefined,
  shape: number[],
): T & FloatType {
  const unfit = (why: string) =>
    new RunError(`${path}: tensor ${name} ${why}. Check that the weights and the configuration belong to this model.`);
  if (!found) throw unfit('is missing');
  if (found.shape.join() !== shape.join()) {
    throw unfit(`has shape [${found.shape.slice(0, 8).join(', ')}], not [${shape.join(', ')}]`);
  }
  const type = FLOAT_TYPES.get(found.dtype);
  if (!type) throw new RunError(`${path}: tensor ${name} is ${found.dtype.slice(0, 24)}. Save it as F32, F16 or BF16.`);
  return { ...found, ...type };
}

/** Where a contiguous tensor is, if it is aligned float32 inside the file. */
export function inPlace(
  { size }: OpenFile,
  path: string,
  { dtype, shape }: { dtype: string; shape: number[] },
  offset: number,
): FileRange | undefined {
  const length = sizeOf(shape);
  return dtype === 'F32' && offset % 4 === 0 && offset + 4 * length <= size ? { path, offset, length } : undefined;
}

/** Lends a file to `use`. `format` is what errors call it. */
export async function withFile<T>(path: string, format: string, use: (file: OpenFile) => T | Promise<T>): Promise<T> {
  const descriptor = openSync(path, 'r');
  const { size } = fstatSync(descriptor);
  const damaged = (why: string) =>
    new RunError(`${path} is not a sound ${format}: ${why}. Download or export it again.`);

  function bytesAt(start: number, length: number, what: string): ArrayBuffer {
    if (start + length > size) throw damaged(`it ends before ${what} does`);
    const bytes = new Uint8Array(length);
    for (let done = 0; done < length; ) {
      const got = readSync(descriptor, bytes, done, Math.min(length - done, MAX_READ_BYTES), start + done);
      if (got === 0) throw damaged('it shrank while it was read');
      done += got;
    }
    return bytes.buffer;
  }

  try {
    return await use({ size, damaged, bytesAt });
  } finally {
    closeSync(descriptor);
  }
}
