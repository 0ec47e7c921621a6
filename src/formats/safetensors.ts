import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { z } from 'zod';
import { messageOf, RunError } from '../core/errors.js';

/** A checkpoint's tensors, read one at a time. */
export interface Weights {
  /** The tensor as float32, in a buffer of its own. Throws, naming it, unless it is there in that shape. */
  read(name: string, shape: number[]): Float32Array;
}

/** The largest published headers are about 1 MB. */
const MAX_HEADER_BYTES = 16 * 2 ** 20;
/** `readSync` takes less than 2 GiB at a time. */
const MAX_READ_BYTES = 2 ** 30;

const count = z.int().nonnegative();
const entrySchema = z.object({ dtype: z.string(), shape: z.array(count), data_offsets: z.tuple([count, count]) });

function halfToFloat(bits: number): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 0x1f;
  const fraction = bits & 0x3ff;
  if (exponent === 0) return sign * fraction * 2 ** -24;
  if (exponent === 0x1f) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
  return sign * (0x400 + fraction) * 2 ** (exponent - 25);
}

const DTYPES = new Map<string, { bytes: number; widen(buffer: ArrayBuffer): Float32Array }>([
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

/** Lends a safetensors file to `use`. Only the header and the tensors that it asks for are read. */
export async function withSafetensors<T>(path: string, use: (weights: Weights) => T | Promise<T>): Promise<T> {
  const file = openSync(path, 'r');
  try {
    return await use(parse(file, path));
  } finally {
    closeSync(file);
  }
}

function parse(file: number, path: string): Weights {
  const { size } = fstatSync(file);
  const damaged = (why: string) =>
    new RunError(`${path} is not a sound safetensors file: ${why}. Download or export it again.`);

  function bytesAt(start: number, length: number, what: string): ArrayBuffer {
    if (start + length > size) throw damaged(`it ends before ${what} does`);
    const bytes = new Uint8Array(length);
    for (let done = 0; done < length; ) {
      const got = readSync(file, bytes, done, Math.min(length - done, MAX_READ_BYTES), start + done);
      if (got === 0) throw damaged('it shrank while it was read');
      done += got;
    }
    return bytes.buffer;
  }

  const headerBytes = Number(new DataView(bytesAt(0, 8, 'its header')).getBigUint64(0, true));
  if (headerBytes > MAX_HEADER_BYTES) throw damaged(`its header claims ${headerBytes} bytes`);
  const text = Buffer.from(bytesAt(8, headerBytes, 'its header')).toString();
  let header: Map<string, unknown>;
  try {
    header = new Map(Object.entries(JSON.parse(text)));
  } catch (error) {
    throw damaged(`its header is no JSON object (${messageOf(error)})`);
  }

  return {
    read(name, shape) {
      const unfit = (why: string) =>
        new RunError(
          `${path}: tensor ${name} ${why}. Check that the weights and the configuration belong to this model.`,
        );
      if (!header.has(name)) throw unfit('is missing');
      const entry = entrySchema.safeParse(header.get(name)).data;
      if (!entry) throw damaged(`the header's entry for ${name} is malformed`);
      if (entry.shape.join() !== shape.join()) {
        throw unfit(`has shape [${entry.shape.slice(0, 8).join(', ')}], not [${shape.join(', ')}]`);
      }
      const dtype = DTYPES.get(entry.dtype);
      if (!dtype) {
        throw new RunError(`${path}: tensor ${name} is ${entry.dtype.slice(0, 16)}. Save it as F32, F16 or BF16.`);
      }
      const [start, end] = entry.data_offsets;
      const length = shape.reduce((product, side) => product * side, dtype.bytes);
      if (end - start !== length) throw damaged(`tensor ${name} takes ${end - start} bytes, not ${length}`);
      return dtype.widen(bytesAt(8 + headerBytes + start, length, `tensor ${name}`));
    },
  };
}
