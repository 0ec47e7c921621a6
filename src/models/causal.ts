import { free } from '../core/free.js';
import { type AttentionWeights, attention, type Heads, HIDDEN, type Memory } from './attention.js';
import { Graph, type Value } from './graph.js';
import { type Pass, type Rows, rowReader, shrink, type TileSize } from './pass.js';
import type { Compile, Feeds } from './session.js';

export interface CausalShape {
  channels: number;
  heads: Heads;
  ropeTheta: number;
  /** How many steps each one sees, itself included. May be infinite. */
  window: number;
}

/** Adds an attention layer to the graph. */
export type Attend = (x: Value, weights: AttentionWeights) => Value;

const SMALLEST_TILE = 8;

/** The angles are rounded to float32 as PyTorch rounds them, which shows in long clips. */
function rotaryTables(positions: Int32Array, width: number, theta: number): { cos: Float32Array; sin: Float32Array } {
  const { fround } = Math;
  const half = width / 2;
  const cos = new Float32Array(positions.length * width);
  const sin = new Float32Array(positions.length * width);
  for (let i = 0; i < half; i++) {
    const frequency = fround(1 / fround(theta ** fround(i / half)));
    for (let row = 0, at = i; row < positions.length; row++, at += width) {
      const angle = fround(positions[row]! * frequency);
      cos[at] = cos[at + half] = Math.cos(angle);
      sin[at + half] = Math.sin(angle);
      sin[at] = -sin[at + half]!;
    }
  }
  return { cos, sin };
}

/** Lets each row see back to the start of its clip or window, among `past` earlier rows and the tile's own. */
function bandMask(positions: Int32Array, past: number, window: number): Float32Array {
  const keys = past + positions.length;
  const mask = new Float32Array(positions.length * keys).fill(HIDDEN);
  positions.forEach((position, row) => {
    const self = row * keys + past + row;
    mask.fill(0, self - Math.min(position, window - 1), self + 1);
  });
  return mask;
}

/** The last `steps` steps of some [heads, steps, width] tensors in a row, after zeros if they have fewer. */
function lastSteps(parts: Float32Array[], steps: number, { count, width }: Heads): Float32Array {
  const result = new Float32Array(count * steps * width);
  let room = steps * width;
  for (const part of parts.toReversed()) {
    const perHead = part.length / count;
    const taken = Math.min(perHead, room);
    room -= taken;
    for (let head = 0; head < count; head++) {
      result.set(part.subarray((head + 1) * perHead - taken, (head + 1) * perHead), head * steps * width + room);
    }
  }
  return result;
}

/**
 * Runs a causal transformer over clips of any length. Clips are packed into tiles with a mask between them, and each
 * tile hands the keys and values that are still in sight to the next.
 */
export async function causalPass(
  compile: Compile,
  size: TileSize,
  { channels, heads, ropeTheta, window }: CausalShape,
  build: (graph: Graph, x: Value, attend: Attend) => Value,
): Promise<Pass> {
  const graph = new Graph();
  const input = graph.input('float32', ['rows', channels]);
  const shared = {
    cos: graph.input('float32', ['rows', heads.width]),
    sin: graph.input('float32', ['rows', heads.width]),
    mask: graph.input('float32', ['rows', 'keys']),
  };
  const caches: { input: Value; output: Value }[] = [];
  const attend: Attend = (x, weights) => {
    const cache = () => graph.input('float32', [heads.count, 'past', heads.width]);
    const past: Memory = [cache(), cache()];
    const { output, memory } = attention(graph, x, weights, heads, shared, past);
    caches.push(...memory.map((value, i) => ({ input: past[i]!, output: graph.output(value) })));
    return output;
  };
  const output = graph.output(build(graph, input, attend));
  const session = await compile(graph.model);
  // The session has its own copy of the weights.
  graph.model.constants.length = 0;
  let limit = size.rows;

  /** How many earlier rows a tile is given, if its first is at `position`. Fixed shapes come in powers of two. */
  function pastFor(position: number): number {
    const wanted = size.fixed ? Math.max(256, 2 ** Math.ceil(Math.log2(position))) : position;
    return Math.max(1, Math.min(wanted, window - 1));
  }

  async function* run(lengths: number[], source: Rows): Rows {
    const read = rowReader(source);
    const all = Int32Array.from(lengths.flatMap((length) => Array.from({ length }, (_, step) => step)));
    const buffer = new Float32Array(limit * channels);
    let history = caches.map((): Float32Array[] => []);
    // The output is complete up to row `done`, and `buffer` holds the rows from there to `filled`.
    let done = 0;
    let filled = 0;
    while (done < all.length) {
      const left = all.length - done;
      const rows = size.fixed ? limit : Math.ceil(left / Math.ceil(left / limit));
      const used = Math.min(rows, left);
      await read(buffer.subarray((filled - done) * channels, used * channels));
      filled = Math.max(filled, done + used);

      // Rows of padding are at position 0, so they see only themselves.
      const positions = new Int32Array(rows);
      positions.set(all.subarray(done, done + used));
      const past = pastFor(positions[0]!);
      const { cos, sin } = rotaryTables(positions, heads.width, ropeTheta);
      const memory = history.map((parts) => lastSteps(parts, past, heads));
      const feeds: Feeds = {
        [input]: { data: buffer.subarray(0, rows * channels), shape: [rows, channels] },
        [shared.cos]: { data: cos, shape: [rows, heads.width] },
        [shared.sin]: { data: sin, shape: [rows, heads.width] },
        [shared.mask]: { data: bandMask(positions, past, window), shape: [rows, past + rows] },
      };
      for (const [i, cache] of caches.entries()) {
        feeds[cache.input] = { data: memory[i]!, shape: [heads.count, past, heads.width] };
      }
      let results: Record<Value, Float32Array>;
      try {
        results = await session(feeds);
      } catch (error) {
        limit = shrink(rows, SMALLEST_TILE, error);
        continue;
      }
      free(history.flat());
      history = caches.map((cache, i) => [memory[i]!, results[cache.output]!]);
      yield results[output]!.subarray(0, used * channels);
      buffer.copyWithin(0, used * channels, (filled - done) * channels);
      done += used;
    }
  }

  return { stride: 1, channels, run };
}
