// NumPy's .npy files, and .npz archives of them.
import { crc32, deflateRawSync } from 'node:zlib';
import { unzipSync, Zip, type ZipInputFile } from 'fflate';
import { bytesOf, sizeOf } from '../core/arrays.js';
import type { NumberArray } from '../core/clip.js';
import { messageOf, RunError } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';

const DTYPES = {
  '|u1': Uint8Array,
  '|i1': Int8Array,
  '<i2': Int16Array,
  '<i4': Int32Array,
  '<i8': BigInt64Array,
  '<f4': Float32Array,
  '<f8': Float64Array,
};

export type NpyData = NumberArray | BigInt64Array;

/** In row-major order. A scalar has the shape `[]`. */
export interface NpyArray {
  data: NpyData;
  shape: number[];
}

const MAGIC = Buffer.from('\x93NUMPY', 'latin1');
const ALIGNMENT = 64;
/** numpy's own limit. */
const MAX_HEADER_BYTES = 10_000;
/** The earliest that zip can say, so that equal arrays give equal files. */
export const ZIP_TIME = new Date(1980, 0, 1);

export function dtypeOf(data: NpyData): string {
  return Object.entries(DTYPES).find(([, Type]) => data instanceof Type)![0];
}

/** What comes before the values in a .npy file. */
export function npyHeader(dtype: string, shape: number[]): Uint8Array {
  const sides = shape.length === 1 ? `${shape[0]},` : shape.join(', ');
  const fields = `{'descr': '${dtype}', 'fortran_order': False, 'shape': (${sides}), }`;
  const length = Math.ceil((fields.length + 11) / ALIGNMENT) * ALIGNMENT - 10;
  return Buffer.concat([
    MAGIC,
    Uint8Array.of(1, 0, length & 0xff, length >> 8),
    Buffer.from(`${fields.padEnd(length - 1)}\n`),
  ]);
}

function piecesOf({ data, shape }: NpyArray): Uint8Array[] {
  if (sizeOf(shape) !== data.length) throw new RangeError(`${data.length} values do not fill the shape [${shape}]`);
  return [npyHeader(dtypeOf(data), shape), bytesOf(data)];
}

export const encodeNpy = (array: NpyArray): Uint8Array => Buffer.concat(piecesOf(array));

/** A .npy file's header, and the bytes behind it. `name` is for messages. */
export function unwrapNpy(bytes: Uint8Array, name: string) {
  const file = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (file.length < 12 || !MAGIC.equals(file.subarray(0, 6))) throw new RunError(`${name} is not a .npy file`);
  const [start, length] = file[6] === 1 ? [10, file.readUInt16LE(8)] : [12, file.readUInt32LE(8)];
  const header = file.toString('latin1', start, start + Math.min(length, MAX_HEADER_BYTES));
  const dtype = /'descr': *'([^']*)'/.exec(header)?.[1];
  const order = /'fortran_order': *(True|False)/.exec(header)?.[1];
  const shape = /'shape': *\(([\d, ]*)\)/.exec(header)?.[1];
  if (!dtype || !order || shape === undefined || header.length !== length) {
    throw new RunError(`${name} has a damaged .npy header, or holds records`);
  }
  const sides = shape.match(/\d{1,15}/g)?.map(Number) ?? [];
  return { dtype, shape: sides, columnMajor: order === 'True', body: bytes.subarray(start + length) };
}

/** Takes values in which the first index runs fastest. */
function toRowMajor({ data, shape }: NpyArray): NpyData {
  const sorted = data.slice();
  for (let from = 0; from < data.length; from++) {
    let to = 0;
    let left = from;
    for (const side of shape) {
      to = to * side + (left % side);
      left = Math.floor(left / side);
    }
    sorted[to] = data[from]!;
  }
  return sorted;
}

/** A copy of `body` as an array of numbers. */
export function arrayOf(dtype: string, shape: number[], body: Uint8Array, name: string): NpyArray {
  if (!Object.hasOwn(DTYPES, dtype)) {
    throw new RunError(`${name} has the dtype ${JSON.stringify(dtype)}, not one of ${Object.keys(DTYPES).join(' ')}`);
  }
  const Type = DTYPES[dtype as keyof typeof DTYPES];
  if (sizeOf(shape) * Type.BYTES_PER_ELEMENT !== body.length) {
    throw new RunError(`${name} is damaged: ${body.length} bytes are not [${shape.join(', ')}] of ${dtype}`);
  }
  return { data: new Type(new Uint8Array(body).buffer), shape };
}

export function decodeNpy(bytes: Uint8Array, name: string): NpyArray {
  const { dtype, shape, columnMajor, body } = unwrapNpy(bytes, name);
  const array = arrayOf(dtype, shape, body, name);
  return columnMajor ? { data: toRowMajor(array), shape } : array;
}

/** Takes arrays, or .npy files, by name. */
export function packNpz(members: Record<string, NpyArray | Uint8Array>, compress = false): Uint8Array {
  const archive: Uint8Array[] = [];
  const zip = new Zip((error, piece) => {
    if (error) throw error;
    archive.push(piece);
  });
  for (const [name, member] of Object.entries(members)) {
    const pieces = member instanceof Uint8Array ? [member] : piecesOf(member);
    const file: ZipInputFile = {
      filename: `${name}.npy`,
      size: pieces.reduce((size, { length }) => size + length, 0),
      // zlib's checksum is many times as fast as fflate's own.
      crc: pieces.reduce((crc, piece) => (piece.length > 0 ? crc32(piece, crc) : crc), 0),
      compression: compress ? 8 : 0,
      mtime: ZIP_TIME,
    };
    zip.add(file);
    const stored = compress ? [deflateRawSync(Buffer.concat(pieces))] : pieces;
    for (const [i, piece] of stored.entries())
      file.ondata!(null, piece as Uint8Array<ArrayBuffer>, i === stored.length - 1);
  }
  zip.end();
  return Buffer.concat(archive);
}

/** The .npy files in an archive, by the names of their arrays. */
export function unpackNpz(bytes: Uint8Array, name: string): Map<string, Uint8Array> {
  let total = 0;
  const filter = ({ size, originalSize }: { size: number; originalSize: number }) => {
    total += Math.max(size, originalSize, ALIGNMENT);
    if (total > LIMITS.entryBytes) throw new Error(`it claims more than ${LIMITS.entryBytes} bytes`);
    return true;
  };
  try {
    const files = Object.entries(unzipSync(bytes, { filter }));
    return new Map(files.map(([file, member]) => [file.replace(/\.npy$/, ''), member]));
  } catch (error) {
    throw new RunError(`${name} is not a sound .npz file: ${messageOf(error)}`);
  }
}
