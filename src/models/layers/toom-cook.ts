// A convolution whose kernel is two or three strides wide is a filter of that many taps over rows of one stride each.
// Toom-Cook (Winograd) evaluates inputs and taps as polynomials at a few points, multiplies there and interpolates:
// four outputs then take 5 matrix products instead of 8, or 6 instead of 12.
import type { Value } from '../graph/graph.js';
import { byRows, type Signal, type Tile } from '../tiling/tile.js';
import { type Convolution, channelsLast, linear } from './layers.js';

export const TOOM_COOK_OUTPUTS = 4;

/** The finite points, by number of taps; infinity is the last. Small powers of two keep the rounding error low. */
const POINTS = new Map([
  [2, [0, 1, -1, 0.5]],
  [3, [0, 1, -1, 0.5, -2]],
]);

/** The coefficients of the product of (x - root), lowest first. */
function polynomial(roots: number[]): number[] {
  let product = [1];
  for (const root of roots) product = [0, ...product].map((shifted, i) => shifted - root * (product[i] ?? 0));
  return product;
}

/** Per point: the factors for a block's input rows, for the taps, and for the product's share in each output. */
function transforms(points: number[], taps: number): { input: number[]; filter: number[]; output: number[] }[] {
  const powers = (point: number, length: number) => Array.from({ length }, (_, i) => point ** i);
  const highest = (length: number) => Array.from({ length }, (_, i) => Number(i === length - 1));
  const finite = points.map((point) => {
    const others = points.filter((other) => other !== point);
    const scale = others.reduce((product, other) => product * (point - other), 1);
    return {
      input: [...polynomial(others), 0],
      filter: powers(point, taps).map((power) => power / scale),
      output: powers(point, TOOM_COOK_OUTPUTS),
    };
  });
  return [...finite, { input: polynomial(points), filter: highest(taps), output: highest(TOOM_COOK_OUTPUTS) }];
}

/** The weighted sum of the two or three taps of an [outputs, taps, width] weight. This is much of the start-up time. */
function combineTaps(weight: Float32Array, width: number, factors: number[]): Float32Array {
  const result = new Float32Array(weight.length / factors.length);
  const [a, b, c = 0] = factors as [number, number, number?];
  const last = (factors.length - 1) * width;
  for (let to = 0, from = 0; to < result.length; from += last) {
    for (const end = to + width; to < end; to++, from++) {
      result[to] = a * weight[from]! + b * weight[from + width]! + c * weight[from + last]!;
    }
  }
  return result;
}

/** The input steps in the order [row of the block, block, step of the row], clamped to the tile. */
function blockIndices(steps: number, blockRows: number, { stride, padding }: Convolution): Int32Array {
  const indices = new Int32Array((steps / TOOM_COOK_OUTPUTS) * blockRows);
  for (let row = 0, to = 0; row < blockRows; row++) {
    for (let block = 0; block < steps; block += TOOM_COOK_OUTPUTS * stride) {
      const first = block + row * stride - padding;
      for (let i = 0; i < stride; i++) indices[to++] = Math.min(Math.max(first + i, 0), steps - 1);
    }
  }
  return indices;
}

/** Convolves `x`, which is zero between the clips. Gives nothing for a layer of another shape. */
export function toomCook(tile: Tile, x: Signal, layer: Convolution): Value | undefined {
  const taps = layer.kernel / layer.stride;
  const finite = POINTS.get(taps);
  if (!finite || layer.dilation !== 1) return undefined;
  const { graph } = tile;
  const { outputs } = layer;
  const points = transforms(finite, taps);
  const count = points.length;
  const width = layer.stride * x.channels;
  const weight = channelsLast(layer.weight, x.channels, layer.kernel);
  const factors = (rows: number[][]) => graph.constant(Float32Array.from(rows.flat()), [rows.length, count]);

  const indices = byRows((rows) => blockIndices(rows / x.stride, count, layer));
  const blocks = graph.reshape(tile.gather(x.value, indices), [count, -1]);
  const evaluated = graph.split(graph.op('MatMul', [factors(points.map(({ input }) => input)), blocks]), count, 0);
  const products = points.map(({ filter }, i) => {
    // The product at the point 1 goes into every output unchanged, so it can carry the bias.
    const bias = finite[i] === 1 ? layer.bias : undefined;
    const rows = graph.reshape(evaluated[i]!, [-1, width]);
    return linear(graph, rows, { weight: combineTaps(weight, width, filter), outputs, bias });
  });
  const stacked = graph.reshape(graph.op('Concat', products, { axis: 1 }), [-1, count, outputs]);
  const interpolation = Array.from({ length: TOOM_COOK_OUTPUTS }, (_, i) => points.map(({ output }) => output[i]!));
  return graph.reshape(graph.op('MatMul', [factors(interpolation), stacked]), [-1, outputs]);
}
