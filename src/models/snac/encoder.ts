// SNAC's encoder: blocks of three dilated residual units and a downsampler, then quantizers at several time scales.
import type { Checkpoint } from '../../formats/checkpoints/weights.js';
import { withKernels } from '../graph/kernels.js';
import { ELEMENT_TYPES } from '../graph/onnx.js';
import type { Compile } from '../graph/session.js';
import { type Codec, codecOf } from '../hosting/hosted-codec.js';
import { convolve } from '../layers/convolution.js';
import { type Convolution, linear, nearestCode, unitRows } from '../layers/layers.js';
import { Module } from '../layers/module.js';
import { type Block, chain, tiledPasses } from '../tiling/tiler.js';
import { ratesOf, type SnacConfig } from './config.js';
import type { BlockPlan, SnacPlan } from './plans.js';
import { betweenSnakes, SNAKE_KERNELS, snake } from './snake.js';

const KERNEL = 7;
const DILATIONS = [1, 3, 9];

/** A weight-normed, centred convolution. */
function convolution(
  weights: Checkpoint,
  name: string,
  [outputs, inputs, kernel]: [number, number, number],
  { stride = 1, dilation = 1, groups = 1 } = {},
): Convolution {
  return {
    weight: new Module(weights).at(name).normedWeight([outputs, inputs / groups, kernel], 0),
    bias: weights.read(`${name}.bias`, [outputs]),
    padding: Math.ceil(((kernel - 1) * dilation + 1 - stride) / 2),
    ...{ outputs, kernel, stride, dilation, groups },
  };
}

function convolutions(config: SnacConfig, weights: Checkpoint): Block<BlockPlan>[] {
  const alpha = (name: string, channels: number) => weights.read(`${name}.alpha`, [1, channels, 1]);
  const filter = (name: string, channels: number, dilation = 1) =>
    convolution(weights, name, [channels, channels, KERNEL], { dilation, groups: config.depthwise ? channels : 1 });

  const first: Block<BlockPlan> = (tile, x, { method }) =>
    convolve(tile, x, convolution(weights, 'encoder.block.0', [config.encoder_dim, 1, KERNEL]), method);
  const unit =
    (name: string, dilation: number): Block<BlockPlan> =>
    (tile, x, { method, fused }) => {
      const { channels } = x;
      const filtered = betweenSnakes(
        tile,
        x,
        [alpha(`${name}.0`, channels), filter(`${name}.1`, channels, dilation), alpha(`${name}.2`, channels)],
        fused,
      );
      const y = convolve(tile, filtered, convolution(weights, `${name}.3`, [channels, channels, 1]), method);
      return { ...y, value: tile.graph.op('Add', [x.value, y.value]) };
    };
  const downsample =
    (name: string, stride: number): Block<BlockPlan> =>
    (tile, x, { method, fused }) => {
      const layer = convolution(weights, `${name}.4`, [2 * x.channels, x.channels, 2 * stride], { stride });
      return convolve(tile, snake(tile, x, alpha(`${name}.3`, x.channels), fused), layer, method);
    };
  const last: Block<BlockPlan> = (tile, x) =>
    convolve(tile, x, filter(`encoder.block.${config.encoder_rates.length + 1}`, x.channels), 'native');

  const blocks = config.encoder_rates.flatMap((stride, level) => {
    const name = `encoder.block.${level + 1}.block`;
    const units = DILATIONS.map((dilation, i) => unit(`${name}.${i}.block`, dilation));
    return [chain(level === 0 ? [first, ...units] : units), downsample(name, stride)];
  });
  return [...blocks, chain([last, quantizer(config, weights)])];
}

/** Gives a row per frame: the codes of each codebook in turn. */
function quantizer(config: SnacConfig, weights: Checkpoint): Block<BlockPlan> {
  const { vq_strides: strides, codebook_size: size, codebook_dim: width } = config;
  const frame = strides[0]!;
  return (tile, x) => {
    const { graph } = tile;
    const { channels } = x;
    let residual = x.value;
    const columns = strides.map((stride, level) => {
      const name = `quantizer.quantizers.${level}`;
      const codebook = weights.read(`${name}.codebook.weight`, [size, width]);
      const steps = graph.reshape(residual, [-1, stride, channels]);
      const pooled = graph.op('ReduceMean', [steps, graph.integers([1])], { keepdims: 0 });
      const latent = linear(graph, pooled, convolution(weights, `${name}.in_proj`, [width, channels, 1]));
      const length = graph.op('Max', [graph.op('ReduceL2', [latent, graph.integers([1])]), graph.scalar(1e-12)]);
      const codes = nearestCode(graph, graph.op('Div', [latent, length]), unitRows(codebook.slice(), size), size);
      if (level < strides.length - 1) {
        const vectors = graph.op('Gather', [graph.constant(codebook, [size, width]), codes]);
        const restored = linear(graph, vectors, convolution(weights, `${name}.out_proj`, [channels, width, 1]));
        residual = graph.op('Sub', [steps, graph.reshape(restored, [-1, 1, channels])]);
      }
      return graph.reshape(graph.op('Cast', [codes], { to: ELEMENT_TYPES.float32 }), [-1, frame / stride]);
    });
    tile.need(0, x.stride * frame);
    return {
      value: graph.op('Concat', columns, { axis: 1 }),
      channels: ratesOf(config).reduce((sum, rate) => sum + rate),
      stride: x.stride * frame,
      before: Math.ceil(x.before / frame),
      after: Math.ceil(x.after / frame),
      zeroed: false,
    };
  };
}

export async function openSnac(
  config: SnacConfig,
  weights: Checkpoint,
  { fixed, blocks }: SnacPlan,
  compile: Compile,
): Promise<Codec> {
  const passes = await tiledPasses(withKernels(compile, SNAKE_KERNELS), convolutions(config, weights), blocks, fixed);
  // The publisher pads the samples to whole frames, and all layers see that silence as a part of the clip.
  return codecOf(passes, ratesOf(config), { wholeFrames: true });
}
