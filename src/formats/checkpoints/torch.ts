// What `torch.save` writes: a zip of one pickle and one file per storage.
import yauzl from 'yauzl';
import { sizeOf } from '../../core/arrays.js';
import { messageOf, RunError } from '../../core/errors.js';
import { readTorchPickle, type TensorView } from './torch-pickle.js';
import { type Checkpoint, checkTensor, inPlace, type OpenFile, withFile } from './weights.js';

/** A pickle takes about 150 bytes per tensor. */
const MAX_PICKLE_BYTES = 16 * 2 ** 20;
const PICKLE_START = 0x80;

interface Member {
  start: number;
  size: number;
  compressed: boolean;
}

/** The archive's files, by their names below its one folder. */
async function listMembers({ size, bytesAt }: OpenFile): Promise<Map<string, Member>> {
  // yauzl's own reader throws from a callback when an offset is past 2^53.
  const reader = new (class extends yauzl.RandomAccessReader {})();
  reader.read = (target, offset, length, position, done) => {
    Promise.resolve()
      .then(() => target.set(new Uint8Array(bytesAt(position, length, 'its directory')), offset))
      .then(() => done(null), done);
  };
  const zip = await yauzl.fromRandomAccessReaderPromise(reader, size);
  const members = new Map<string, Member>();
  for await (const entry of zip.eachEntry()) {
    const { fileDataStart } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
    const member = { start: fileDataStart, size: entry.compressedSize, compressed: entry.compressionMethod !== 0 };
    members.set(entry.fileName.replace(/^[^/]*\//, ''), member);
  }
  return members;
}

function inOrder({ shape, strides }: TensorView): boolean {
  let inner = sizeOf(shape);
  return shape.every((side, axis) => {
    inner /= side;
    return side === 1 || strides[axis] === inner;
  });
}

/** The values of a view in row-major order, given those from its first to its last. */
function contiguous(span: Float32Array, view: TensorView): Float32Array {
  if (inOrder(view)) return span;
  const { shape, strides } = view;
  const result = new Float32Array(sizeOf(shape));
  let filled = 0;
  const copy = (axis: number, from: number): void => {
    for (let i = 0, at = from; i < shape[axis]!; i++, at += strides[axis]!) {
      if (axis === shape.length - 1) result[filled++] = span[at]!;
      else copy(axis + 1, at);
    }
  };
  copy(0, 0);
  return result;
}

async function parse(file: OpenFile, path: string): Promise<Checkpoint> {
  const { bytesAt, damaged } = file;
  const unsupported = (why: string) => new RunError(`${path} ${why}. Load it in PyTorch and save it again.`);
  if (new Uint8Array(bytesAt(0, 1, 'its header'))[0] === PICKLE_START) {
    throw unsupported('is a bare pickle, as torch.save wrote before version 1.6');
  }
  const members = await listMembers(file).catch((error) => {
    throw error instanceof RunError ? error : damaged(messageOf(error));
  });

  function member(name: string): Member {
    const found = members.get(name);
    if (!found) throw damaged(`it has no ${JSON.stringify(name.slice(0, 40))}`);
    if (found.compressed) throw unsupported('was compressed after it was saved');
    return found;
  }
  function whole(name: string): Buffer {
    const { start, size } = member(name);
    if (size > MAX_PICKLE_BYTES) throw damaged(`its ${name} has ${size} bytes`);
    return Buffer.from(bytesAt(start, size, name));
  }

  if (members.has('byteorder') && whole('byteorder').toString() !== 'little') throw unsupported('is big-endian');
  const pickle = whole('data.pkl');
  let find: ReturnType<typeof readTorchPickle>;
  try {
    find = readTorchPickle(pickle);
  } catch (error) {
    throw error instanceof RunError ? new RunError(`${path}: ${error.message}.`) : damaged(messageOf(error));
  }

  function read(name: string, shape: number[]): Float32Array {
    const view = checkTensor(path, name, find(name), shape);
    if (shape.includes(0)) return new Float32Array(0);
    const { start, size } = member(`data/${view.storage}`);
    const from = view.offset * view.bytes;
    const length = shape.reduce((sum, side, axis) => sum + (side - 1) * view.strides[axis]!, 1) * view.bytes;
    if (from + length > size) throw damaged(`tensor ${name} reaches beyond its storage`);
    return contiguous(view.widen(bytesAt(start + from, length, `tensor ${name}`)), view);
  }

  return {
    path,
    has: (name) => find(name) !== undefined,
    shapeOf: (name) => find(name)?.shape,
    read,
    locate(name, shape) {
      const view = checkTensor(path, name, find(name), shape);
      const { start, size } = member(`data/${view.storage}`);
      const range = inOrder(view) && inPlace(file, path, view, start + 4 * view.offset);
      return range && 4 * (view.offset + range.length) <= size ? range : read(name, shape);
    },
  };
}

/**
 * Lends a torch archive to `use`. Only the tensors that it asks for are read. Names in nested dicts are joined with
 * dots, as in `model.encoder.weight`; a tensor that was saved on its own has the empty name.
 */
export function withTorchArchive<T>(path: string, use: (weights: Checkpoint) => T | Promise<T>): Promise<T> {
  return withFile(path, 'torch archive', async (file) => use(await parse(file, path)));
}
