import type { Graph, Value } from '../graph/graph.js';
import { byRows, type Contents, type Signal, type Tile } from '../tiling/tile.js';
import { type Convolution, channelsLast, linear } from './layers.js';
import { TOOM_COOK_OUTPUTS, toomCook } from './toom-cook.js';

/**
 * Three ways to the same values. `native` is the provider's own operator. `matrix` gathers each output's inputs into a
 * row for one matrix product. `toom-cook` trades multiplications for additions, which pays with many channels.
 */
export type Method = 'native' | 'matrix' | 'toom-cook';

export const paddingAfter = ({ kernel, dilation, stride, padding }: Convolution) =>
  Math.max(0, (kernel - 1) * dilation + 1 - stride - padding);

/** Tells the tile what the convolution needs, if it computes `block` outputs at a time, and describes its output. */
export function outputOf(tile: Tile, x: Signal, layer: Convolution, value: Value, block = 1): Signal {
  const stride = x.stride * layer.stride;
  tile.need(Math.max(layer.padding, paddingAfter(layer)) * x.stride, stride * block);
  return {
    value,
    channels: layer.outputs,
    stride,
    before: Math.ceil((x.before + layer.padding) / layer.stride),
    after: Math.ceil((x.after + paddingAfter(layer)) / layer.stride),
    zeroed: false,
  };
}

/** Convolves each clip of a tile as if it were alone and padded with zeros. */
export function convolve(tile: Tile, x: Signal, layer: Convolution, method: Method): Signal {
  if (layer.kernel === 1 && layer.stride === 1) return outputOf(tile, x, layer, linear(tile.graph, x.value, layer));
  const padded = tile.zero(x);
  if (method === 'native') return outputOf(tile, x, layer, native(tile.graph, padded, layer));
  const fast = method === 'toom-cook' ? toomCook(tile, padded, layer) : undefined;
  if (fast) return outputOf(tile, x, layer, fast, TOOM_COOK_OUTPUTS);
  const indices = byRows((rows) => windows(rows / x.stride, layer));
  return outputOf(tile, x, layer, matrix(tile, padded, layer, indices));
}

/** Convolves each clip of a tile as if it were alone and padded with copies of its first and last step. */
export function convolveRepeatingEdges(tile: Tile, x: Signal, layer: Convolution): Signal {
  const stride = x.stride * layer.stride;
  const value = matrix(tile, x, layer, ({ rows, clips }) => {
    const indices = windows(rows / x.stride, layer);
    for (const { start, end } of clips) {
      const [first, last] = [start / x.stride, Math.ceil(end / x.stride) - 1];
      const own = indices.subarray(Math.max(start / stride, 0) * layer.kernel, Math.ceil(end / stride) * layer.kernel);
      own.set(own.map((step) => Math.min(Math.max(step, first), last)));
    }
    return indices;
  });
  return outputOf(tile, x, layer, value);
}

/** The provider's own convolution over all the rows of a [steps, channels] tensor. */
export function native(graph: Graph, x: Pick<Signal, 'value' | 'channels'>, layer: Convolution): Value {
  // Two dimensions with a height of 1, because providers tune those kernels and not the one-dimensional ones.
  const image = graph.transpose(graph.reshape(x.value, [1, 1, -1, x.channels]), [0, 3, 1, 2]);
  const group = layer.groups ?? 1;
  const weight = graph.constant(layer.weight, [layer.outputs, x.channels / group, 1, layer.kernel]);
  const result = graph.op('Conv', layer.bias ? [image, weight, graph.constant(layer.bias)] : [image, weight], {
    group,
    strides: [1, layer.stride],
    dilations: [1, layer.dilation],
    pads: [0, layer.padding, 0, paddingAfter(layer)],
  });
  return graph.reshape(graph.transpose(result, [0, 2, 3, 1]), [-1, layer.outputs]);
}

/** The input steps of every output. Those outside the tile are clamped to it: they only reach its margins. */
function windows(steps: number, { kernel, stride, dilation, padding }: Convolution): Int32Array {
  return new Int32Array((steps / stride) * kernel).map((_, i) => {
    const step = Math.floor(i / kernel) * stride + (i % kernel) * dilation - padding;
    return Math.min(Math.max(step, 0), steps - 1);
  });
}

function matrix(tile: Tile, x: Signal, layer: Convolution, indices: (contents: Contents) => Int32Array): Value {
  const { graph } = tile;
  const rows = graph.reshape(tile.gather(x.value, indices), [-1, layer.kernel * x.channels]);
  return linear(graph, rows, { ...layer, weight: channelsLast(layer.weight, x.channels, layer.kernel) });
}
