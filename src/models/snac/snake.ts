import type { Kernel } from '../graph/kernels.js';
import { convolve, outputOf } from '../layers/convolution.js';
import type { Convolution } from '../layers/layers.js';
import type { Signal, Tile } from '../tiling/tile.js';
import { LANES, snakeGain, snakeKernel, TAPS } from './snake-kernel.js';

/** What a graph with `fused` layers has to be compiled with. */
export const SNAKE_KERNELS: Record<string, Kernel> = { Snake: snakeKernel };

function kernel(tile: Tile, x: Signal, constants: Float32Array[], dilation = 0) {
  const inputs = [x.value, tile.mask(x.stride), ...constants.map((data) => tile.graph.constant(data))];
  return tile.graph.op('Snake', inputs, { channels: x.channels, dilation });
}

/** x + sin²(αx) / α, with an α per channel. */
export function snake(tile: Tile, x: Signal, alpha: Float32Array, fused: boolean): Signal {
  if (fused && x.channels % LANES === 0) return { ...x, value: kernel(tile, x, [alpha]), zeroed: true };
  const { graph } = tile;
  const sine = graph.op('Sin', [graph.op('Mul', [x.value, graph.constant(alpha)])]);
  const ripple = graph.op('Mul', [graph.op('Mul', [sine, sine]), graph.constant(alpha.map(snakeGain))]);
  return { ...x, value: graph.op('Add', [x.value, ripple]) };
}

/** A Snake, a centred convolution of stride 1, and another Snake. */
export function betweenSnakes(
  tile: Tile,
  x: Signal,
  [first, layer, second]: [Float32Array, Convolution, Float32Array],
  fused: boolean,
): Signal {
  if (fused && x.channels % LANES === 0 && layer.groups === x.channels && layer.kernel === TAPS) {
    return outputOf(tile, x, layer, kernel(tile, x, [first, layer.weight, layer.bias!, second], layer.dilation));
  }
  return snake(tile, convolve(tile, snake(tile, x, first, false), layer, 'native'), second, false);
}
