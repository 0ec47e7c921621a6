import { free } from '../../core/free.js';
import { Graph, type Value } from '../graph/graph.js';
import type { Compile, Feeds } from '../graph/session.js';
import { type Pass, type Rows, rowReader, shrink, type TileSize } from '../tiling/pass.js';
import { type AttentionWeights, attention, type Heads, type Memory } from './attention.js';
import { bandMask, rotaryTables } from './positions.js';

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

/** The last `steps` steps of a [heads, steps, width] tensor, after zeros if it has fewer. */
function lastSteps(memory: Float32Array, steps: number, { count, width }: Heads): Float32Array {
  const result = new Float32Array(count * steps * width);
  const perHead = memory.length / count;
  const taken = Math.min(perHead, steps * width);
  for (let head = 1; head <= count; head++) {
    result.set(memory.subarray(head * perHead - taken, head * perHead), head * steps * width - taken);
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
  const inSight = Math.max(1, window - 1);
  // With one shape, the session itself hands on the keys and values, on the device if it can.
  const carried = size.fixed && Number.isFinite(window);
  let layers = 0;
  const caches: { input: Value; output: Value }[] = [];
  const attend: Attend = (x, weights) => {
    const cache = () => graph.input('float32', [heads.count, carried ? inSight : 'past', heads.width]);
    const past: Memory = [cache(), cache()];
    const { output, memory } = attention(graph, x, weights, heads, shared, past);
    for (const [i, value] of memory.entries()) {
      if (carried) graph.carry(graph.last(value, inSight, 1), past[i]!);
      else caches.push({ input: past[i]!, output: graph.output(value) });
    }
    layers++;
    return output;
  };
  const output = graph.output(build(graph, input, attend));
  const session = await compile(graph.model);
  // The session has its own copy of the weights.
  graph.model.constants.length = 0;
  let limit = size.rows;

  /** How many earlier rows a tile is given, if its first is at `position`. Fixed shapes come in powers of two. */
  function pastFor(position: number): number {
    if (!size.fixed) return Math.min(Math.max(1, position), inSight);
    return carried ? inSight : Math.max(256, 2 ** Math.ceil(Math.log2(position)));
  }

  async function* run(lengths: number[], source: Rows, offset: number): Rows {
    const read = rowReader(source);
    const all = Int32Array.from(lengths.flatMap((length) => Array.from({ length }, (_, step) => step)));
    const buffer = new Float32Array(limit * channels);
    let history = caches.map((): Float32Array => new Float32Array(0));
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
      const { cos, sin } = rotaryTables(
        positions.map((position) => position + offset),
        heads.width,
        ropeTheta,
      );
      const memory = history.map((steps) => lastSteps(steps, past, heads));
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
      free([...history, ...memory]);
      history = caches.map((cache) => results[cache.output]!);
      yield results[output]!.subarray(0, used * channels);
      buffer.copyWithin(0, used * channels, (filled - done) * channels);
      done += used;
    }
  }

  return { stride: 1, channels, before: layers * (window - 1), after: 0, run };
}
