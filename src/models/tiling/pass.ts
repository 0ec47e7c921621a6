import { messageOf, RunError } from '../../core/errors.js';

/** Whole rows of channels, clip after clip with nothing between them. A piece is valid until the next is asked for. */
export type Rows = AsyncIterable<Float32Array> | Iterable<Float32Array>;

/** A part of an encoder. It streams, so its memory depends on its tile size and not on the clips. */
export interface Pass {
  /** Input rows per output row. A clip's last, partial stride gives a row too. */
  stride: number;
  /** Channels of the output. */
  channels: number;
  /** An output depends on at most so many input rows before and after its own. */
  before: number;
  after: number;
  /** `lengths` says how many of the rows belong to each clip, and `offset` how many were cut from its start. */
  run(lengths: number[], rows: Rows, offset: number): Rows;
}

export interface TileSize {
  /** Input rows per call of the graph. */
  rows: number;
  /** Pads a short tile to the full size, for devices on which a new shape is costly. */
  fixed: boolean;
}

export const roundUp = (value: number, multiple: number): number => Math.ceil(value / multiple) * multiple;

/** Returns a function that fills its argument with the next values of `rows`. */
export function rowReader(rows: Rows): (target: Float32Array) => Promise<void> {
  const pieces = Symbol.asyncIterator in rows ? rows[Symbol.asyncIterator]() : rows[Symbol.iterator]();
  let piece: Float32Array = new Float32Array(0);
  return async (target) => {
    for (let filled = 0; filled < target.length; ) {
      if (piece.length === 0) piece = (await pieces.next()).value;
      const count = Math.min(piece.length, target.length - filled);
      target.set(piece.subarray(0, count), filled);
      piece = piece.subarray(count);
      filled += count;
    }
  };
}

/** Sends clips through the passes in turn, and gives each clip's [steps, channels] result. */
export async function runPasses(
  passes: Pass[],
  clips: Float32Array[],
  channels = 1,
  offset = 0,
): Promise<Float32Array[]> {
  let lengths = clips.map((clip) => clip.length / channels);
  let rows: Rows = clips;
  let stride = 1;
  for (const pass of passes) {
    rows = pass.run(lengths, rows, offset / stride);
    stride *= pass.stride;
    lengths = lengths.map((length) => Math.ceil(length / pass.stride));
  }
  const read = rowReader(rows);
  const results = lengths.map((length) => new Float32Array(length * passes.at(-1)!.channels));
  for (const result of results) await read(result);
  return results;
}

/** What ONNX Runtime's arena, CUDA, cuBLAS, cuDNN and WebGPU say when a tile does not fit. */
const OUT_OF_MEMORY =
  /failed to allocate|out.?of.?(device.?)?memory|alloc_failed|allocation_failed|bad_alloc|exceeds the max|larger than the max/i;

export const isOutOfMemory = (error: unknown): boolean => OUT_OF_MEMORY.test(messageOf(error));

/** Half the tile size, if `error` says that memory ran out. Throws any other error, and at the smallest size. */
export function shrink(rows: number, smallest: number, error: unknown): number {
  if (!isOutOfMemory(error)) throw error;
  if (rows > smallest) return Math.max(smallest, Math.floor(rows / 2));
  throw new RunError(
    `The device is out of memory even with the smallest batch. Stop what else runs on it, or choose another with --device. ${messageOf(error)}`,
  );
}
