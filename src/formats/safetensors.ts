import { z } from 'zod';
import { messageOf } from '../core/errors.js';
import { type Checkpoint, checkTensor, type OpenFile, withFile } from './weights.js';

export type { Weights } from './weights.js';

/** The largest published headers are about 1 MB. */
const MAX_HEADER_BYTES = 16 * 2 ** 20;

const count = z.int().nonnegative();
const entrySchema = z.object({ dtype: z.string(), shape: z.array(count), data_offsets: z.tuple([count, count]) });

/** Lends a safetensors file to `use`. Only the header and the tensors that it asks for are read. */
export function withSafetensors<T>(path: string, use: (weights: Checkpoint) => T | Promise<T>): Promise<T> {
  return withFile(path, 'safetensors file', (file) => use(parse(file, path)));
}

function parse({ bytesAt, damaged }: OpenFile, path: string): Checkpoint {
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
    has: (name) => header.has(name),
    read(name, shape) {
      const entry = entrySchema.safeParse(header.get(name)).data;
      if (header.has(name) && !entry) throw damaged(`the header's entry for ${name} is malformed`);
      const { data_offsets: offsets, bytes, widen } = checkTensor(path, name, entry, shape);
      const [start, end] = offsets;
      const length = shape.reduce((product, side) => product * side, bytes);
      if (end - start !== length) throw damaged(`tensor ${name} takes ${end - start} bytes, not ${length}`);
      return widen(bytesAt(8 + headerBytes + start, length, `tensor ${name}`));
    },
  };
}
