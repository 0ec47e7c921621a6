// The two encoders in IndexTTS2's GPT that describe a prompt. Each is a 2-D convolution, a conformer and a perceiver.

import type { Graph, Value } from '../graph/graph.js';
import type { Compile } from '../graph/session.js';
import { byHead, convolutionModule, mlp, products, type ScoreBias, selfAttention } from '../layers/conformer.js';
import type { Module } from '../layers/module.js';
import type { Pack } from '../tiling/pack.js';
import { type PackPlan, packedPass, type Sequence } from '../tiling/packer.js';
import { runPasses } from '../tiling/pass.js';
import { byRows, type Tile } from '../tiling/tile.js';
import { tiledPass } from '../tiling/tiler.js';
import { perceiver } from './perceiver.js';

export interface Conditioning {
  /** [latents, width] */
  condition: Float32Array;
  emotion: Float32Array;
}

const KERNEL = 3;
const POSITIONS = 5000;
const ENCODERS = [
  { prefix: '', depth: 6 },
  { prefix: 'emo_', depth: 4 },
];

/** The outputs of an unpadded convolution with a stride of 2. */
const halved = (inputs: number) => Math.floor((inputs - 1) / 2);

/** Three rows for every second one, as [windows, 3, channels]. A clip's last window may reach beyond it: drop that. */
function windows(tile: Tile): Value {
  tile.need(0, 2);
  const indices = byRows((rows) =>
    new Int32Array((rows / 2) * KERNEL).map((_, i) => Math.min(2 * Math.floor(i / KERNEL) + (i % KERNEL), rows - 1)),
  );
  return tile.graph.reshape(tile.gather(tile.input.value, indices), [-1, KERNEL, tile.input.channels]);
}

/** A 2-D convolution. With a window's rows as channels, its result is in the order in which the original flattens it. */
function subsample(graph: Graph, images: Value, channels: number, embed: Module): Value {
  const width = embed.side('conv.0.weight');
  const weight = graph.constant(embed.read('conv.0.weight', width, 1, KERNEL, KERNEL), [width, KERNEL, KERNEL]);
  const maps = graph.op('Conv', [images, weight, graph.constant(embed.read('conv.0.bias', width))], { strides: [2] });
  const flat = width * halved(channels);
  const rows = graph.reshape(graph.op('Relu', [maps]), [-1, flat]);
  return embed.at('out.0').linear(graph, rows, [width, flat], { scale: Math.sqrt(width) });
}

/** Transformer-XL's attention, but with the key's own position where that has its distance. */
function positionalAttention(pack: Pack, x: Value, positions: Value, width: number, module: Module): Value {
  const { graph } = pack;
  const heads = module.side('pos_bias_u');
  const scale = (width / heads) ** -0.5;
  const [u, v] = ['u', 'v'].map((name) => module.read(`pos_bias_${name}`, heads, width / heads).map((x) => x * scale));
  const projected = module.at('linear_pos').linear(graph, positions, [width, width], { bias: false });
  const keys = byHead(graph, pack.spread(projected), heads);
  const offsets = v!.map((value, i) => value - u![i]!);
  const bias: ScoreBias = (head, query) => {
    const offset = graph.constant(offsets.slice((head * width) / heads, ((head + 1) * width) / heads));
    return graph.op('Add', [products(graph, graph.op('Add', [query, offset]), keys[head]!), pack.keyMask()]);
  };
  const projections = ['q', 'k', 'v', 'out'].map((name) => module.at(`linear_${name}`));
  return selfAttention(pack, x, { projections, width, heads, bias, queryOffset: graph.constant(u!) });
}

function conformer(pack: Pack, input: Value, width: number, encoder: Module, depth: number): Value {
  const { graph } = pack;
  const table = encoder.at('embed.pos_enc').constant(graph, 'pe', [1, POSITIONS, width]);
  const positions = pack.pick(table, 'positions', (_, row) => row);
  let x = input;
  for (const layer of encoder.list('encoders', depth, 'norm_mha.weight')) {
    const normed = (name: string) => layer.at(name).norm(graph, x, width);
    x = graph.op('Add', [x, positionalAttention(pack, normed('norm_mha'), positions, width, layer.at('self_attn'))]);
    const convolution = { width, causal: false, bias: true, norm: 'norm' };
    const convolved = convolutionModule(pack, normed('norm_conv'), layer.at('conv_module'), convolution);
    x = graph.op('Add', [x, pack.zeroInvalid(convolved)]);
    const pair: [Module, Module] = [layer.at('feed_forward.w_1'), layer.at('feed_forward.w_2')];
    x = graph.op('Add', [x, mlp(graph, normed('norm_ff'), pair, { width, activation: 'silu' })]);
    x = normed('norm_final');
  }
  return encoder.at('after_norm').norm(graph, x, width);
}

/** Takes a GPT checkpoint with its tensors at the top or under `model`. */
export async function openConditioning(
  checkpoint: Module,
  channels: number,
  plan: PackPlan,
  compile: Compile,
): Promise<(clips: Required<Sequence>[]) => Promise<Conditioning[]>> {
  const root = checkpoint.has('model.perceiver_encoder.latents') ? checkpoint.at('model') : checkpoint;
  const encoders = ENCODERS.map(({ prefix }) => root.at(`${prefix}conditioning_encoder`));
  const widths = encoders.map((encoder) => encoder.side('embed.conv.0.weight'));
  const [latents, width] = [root.side('perceiver_encoder.latents'), root.side('perceiver_encoder.latents', 1)];

  // Both encoders share each graph, side by side in its channels, so that they take turns in one stretch of memory.
  const front = await tiledPass(compile, { ...plan, rows: plan.imageRows }, channels, (tile) => {
    const images = windows(tile);
    const parts = encoders.map((encoder) => subsample(tile.graph, images, channels, encoder.at('embed')));
    const value = tile.graph.op('Concat', parts, { axis: 1 });
    return { value, channels: widths[0]! + widths[1]!, stride: 2, before: 0, after: 1, zeroed: false };
  });
  const back = await packedPass(compile, plan, front.channels, (pack) => {
    const { graph } = pack;
    const [speaker, emotion] = ENCODERS.map(({ prefix, depth }, i) => {
      const start = i * widths[0]!;
      const own = graph.op('Slice', [pack.input, ...[start, start + widths[i]!, 1].map((x) => graph.integers([x]))]);
      const context = conformer(pack, own, widths[i]!, encoders[i]!, depth);
      return perceiver(pack, context, widths[i]!, root.at(`${prefix}perceiver_encoder`));
    });
    const widened = root
      .at('emovec_layer')
      .linear(graph, emotion!, [width, root.side('emo_perceiver_encoder.latents', 1)]);
    const vector = root.at('emo_layer').linear(graph, widened, [width, width]);
    return {
      value: graph.op('Concat', [graph.reshape(speaker!, [-1, latents * width]), vector], { axis: 1 }),
      perClip: true,
    };
  });

  return async (clips) => {
    const embedded = await runPasses(
      [front],
      clips.map(({ data }) => data),
      channels,
    );
    const results = await back(
      clips.map(({ data, valid }, i) => ({
        data: embedded[i]!.subarray(0, halved(data.length / channels) * front.channels),
        valid: halved(valid),
      })),
    );
    return results.map((both) => ({ condition: both.subarray(0, -width), emotion: both.subarray(-width) }));
  };
}
