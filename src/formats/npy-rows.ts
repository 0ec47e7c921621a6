// Rows that may differ in length, as a .npy file. numpy keeps those as a pickled array of arrays.

import { bytesOf } from '../core/arrays.js';
import { messageOf, RunError } from '../core/errors.js';
import { arrayOf, decodeNpy, dtypeOf, type NpyData, npyHeader, unwrapNpy } from './npy.js';
import { type Global, unpickle } from './pickle.js';

const OBJECTS = '|O';

const opcodes = (text: string) => Buffer.from(text, 'latin1');

function int32(opcode: string, value: number): Buffer {
  const bytes = opcodes(`${opcode}....`);
  bytes.writeInt32LE(value, 1);
  return bytes;
}

/** `numpy.ndarray(0).__setstate__((1, (length,), numpy.dtype(dtype), False, content))`, which any numpy takes. */
const pickledArray = (dtype: string, length: number, content: Uint8Array[]) => [
  opcodes('cnumpy\nndarray\nK\x00\x85R(K\x01'),
  int32('J', length),
  opcodes('\x85cnumpy\ndtype\n'),
  int32('X', dtype.length),
  opcodes(`${dtype}\x85R\x89`),
  ...content,
  opcodes('tb'),
];

/** Takes at least one row, all of one type. Rows of equal length make a plain [rows, length] array. */
export function encodeRows(rows: NpyData[]): Uint8Array {
  const [dtype, width] = [dtypeOf(rows[0]!), rows[0]!.length];
  if (rows.every(({ length }) => length === width)) {
    return Buffer.concat([npyHeader(dtype, [rows.length, width]), ...rows.map(bytesOf)]);
  }
  const items = rows.flatMap((row) => pickledArray(dtype, row.length, [int32('B', row.byteLength), bytesOf(row)]));
  const pickle = pickledArray(OBJECTS, rows.length, [opcodes(']('), ...items, opcodes('e')]);
  return Buffer.concat([npyHeader(OBJECTS, [rows.length]), opcodes('\x80\x03'), ...pickle, opcodes('.')]);
}

class Dtype {
  constructor(public code: string) {}
}

class Pickled {
  /** Numbers, or the items of an array of objects. */
  content?: NpyData | unknown[];
}

function global(name: string): Global {
  if (name === 'numpy.dtype') return { name, call: ([code]) => new Dtype(String(code).replace(/^[<|]/, '')) };
  if (/^numpy\.(ndarray|_?core\.multiarray\._reconstruct)$/.test(name)) return { name, call: () => new Pickled() };
  throw new Error(`its pickle asks for ${JSON.stringify(name.slice(0, 100))}, and wavemill runs no code from a file`);
}

function unpickleItems(body: Uint8Array): unknown[] {
  // A pickle can name the same bytes any number of times.
  let budget = body.length;
  function build(object: unknown, state: unknown): void {
    if (!Array.isArray(state)) throw new Error('its pickle has a malformed array');
    if (object instanceof Dtype && state[1] === '>') object.code = `>${object.code}`;
    if (!(object instanceof Pickled)) return;
    const [, , dtype, columnMajor, content] = state;
    if (!(dtype instanceof Dtype) || columnMajor) throw new Error('its pickle has a malformed array');
    if (Array.isArray(content)) object.content = content;
    else if (content instanceof Uint8Array && content.length <= budget) {
      budget -= content.length;
      const size = Number(dtype.code.slice(1));
      object.content = arrayOf(
        `${size === 1 ? '|' : '<'}${dtype.code}`,
        [content.length / size],
        content,
        'a row',
      ).data;
    }
  }
  const root = unpickle(Buffer.from(body), { global, persistent: () => null, build });
  if (!(root instanceof Pickled && Array.isArray(root.content)))
    throw new Error('its pickle holds no array of objects');
  return root.content;
}

function cut(data: NpyData, shape: number[]): NpyData[] {
  const [rows = 0, width = 0] = shape;
  if (shape.length !== 2 || rows > data.length || rows * width !== data.length) {
    throw new Error(`its shape is [${shape.join(', ')}]`);
  }
  return Array.from({ length: rows }, (_, row) => data.subarray(row * width, (row + 1) * width));
}

/** Reads what `encodeRows` writes, and numpy's [rows, length] of Python numbers. It runs nothing from the pickle. */
export function decodeRows(bytes: Uint8Array, name: string): NpyData[] {
  const { dtype, shape, body } = unwrapNpy(bytes, name);
  const plain = dtype === OBJECTS ? undefined : decodeNpy(bytes, name);
  try {
    if (plain) return cut(plain.data, shape);
    const items = unpickleItems(body);
    if (items.every((item) => typeof item === 'number')) return cut(Float64Array.from(items), shape);
    return items.map((item) => {
      if (item instanceof Pickled && ArrayBuffer.isView(item.content)) return item.content;
      throw new Error('one of its items is no array of numbers');
    });
  } catch (error) {
    throw new RunError(`${name} does not hold rows of numbers: ${messageOf(error)}`);
  }
}
