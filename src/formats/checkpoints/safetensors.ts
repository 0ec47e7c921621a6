import { z } from 'zod';
import { sizeOf } from '../../core/arrays.js';
import { messageOf } from '../../core/errors.js';
import { type Checkpoint, checkTensor, inPlace, type OpenFile, withFile } from './weights.js';

/** The largest published headers are about 1 MB. */
const MAX_HEADER_BYTES = 16 * 2 ** 20;

const count = z.int().nonnegative();
const entrySchema = z.object({ dtype: z.string(), shape: z.array(count), data_offsets: z.tuple([count, count]) });

/** Lends a safetensors file to `use`. Only the header and the tensors that it asks for are read. */
export function withSafetensors<T>(path: string, use: (weights: Checkpoint) => T | Promise<T>): Promise<T> {
  return withFile(path, 'safetensors file', (file) => use(parse(file, path)));
}

function parse(file: OpenFile, path: string): Checkpoint {
  const { bytesAt, damaged } = file;
  const headerBytes = Number(new DataView(bytesAt(0, 8, 'its header')).getBigUint64(0, true));
  if (headerBytes > MAX_HEADER_BYTES) throw damaged(`its header claims ${headerBytes} bytes`);
  const text = Buffer.from(bytesAt(8, headerBytes, 'its header')).toString();
  let header: Map<string, unknown>;
  try {
    header = new Map(Object.entries(JSON.parse(text)));
  } catch (error) {
    throw damaged(`its header is no JSON object (${messageOf(error)})`);
  }

  const entryOf = (name: string) => entrySchema.safeParse(header.get(name)).data;

  function find(name: string, shape: number[]) {
    const entry = entryOf(name);
    if (header.has(name) && !entry) throw damaged(`the header's entry for ${name} is malformed`);
    const tensor = checkTensor(path, name, entry, shape);
    const [start, end] = tensor.data_offsets;
    const length = sizeOf(shape) * tensor.bytes;
    if (end - start !== length) throw damaged(`tensor ${name} takes ${end - start} bytes, not ${length}`);
    const offset = 8 + headerBytes + start;
    return {
      range: inPlace(file, path, tensor, offset),
      read: () => tensor.widen(bytesAt(offset, length, `tensor ${name}`)),
    };
  }

  return {
    path,
    has: (name) => header.has(name),
    shapeOf: (name) => entryOf(name)?.shape,
    read: (name, shape) => find(name, shape).read(),
    locate(name, shape) {
      const { range, read } = find(name, shape);
      return range ?? read();
    },
  };
}
