import { zipSync } from 'fflate';
import { bytesOf, sizeOf } from '../../core/arrays.js';
import { ZIP_TIME } from '../npy.js';

/** The member of the archive that holds the values. */
export const TENSOR_VALUES = 'archive/data/0';
/** An extra field that puts the first member's content at byte 64, where torch can map it into memory. */
const PADDING = { 16966: new Uint8Array(16) };

function int(value: number): string {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32LE(value);
  return bytes.toString('latin1');
}

const text = (word: string) => `X${int(word.length)}${word}`;
const tuple = (values: number[]) => `(${values.map((value) => `J${int(value)}`).join('')}t`;

/** The file that `torch.save` writes for one int64 tensor. It loads with `weights_only=True`. */
export function encodeTorchTensor(data: BigInt64Array, shape: number[]): Uint8Array {
  const strides = shape.map((_, axis) => sizeOf(shape.slice(axis + 1)));
  const storage = `(${text('storage')}ctorch\nLongStorage\n${text('0')}${text('cpu')}J${int(data.length)}tQ`;
  const noGradient = '\x89ccollections\nOrderedDict\n)R';
  const pickle = `\x80\x02ctorch._utils\n_rebuild_tensor_v2\n(${storage}J${int(0)}${tuple(shape)}${tuple(strides)}${noGradient}tR.`;
  return zipSync(
    {
      [TENSOR_VALUES]: [bytesOf(data), { extra: PADDING }],
      'archive/data.pkl': Buffer.from(pickle, 'latin1'),
      'archive/byteorder': Buffer.from('little'),
      'archive/version': Buffer.from('3\n'),
    },
    { level: 0, mtime: ZIP_TIME },
  );
}
