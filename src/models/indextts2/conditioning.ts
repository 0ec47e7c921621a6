// The two encoders in IndexTTS2's GPT that describe a prompt. Each is a 2-D convolution, a conformer and a perceiver.
import { byHead, convolutionModule, mlp, products, type ScoreBias, selfAttention } from '../conformer.js';
import type { Graph, Value } from '../graph.js';
import type { Module } from '../module.js';
import type { Pack } from '../pack.js';
import { type PackPlan, packedPass, type Sequence } from '../packer.js';
import { runPasses } from '../pass.js';
import type { Compile } from '../session.js';
import { byRows, type Signal, type Tile } from '../tile.js';
import { tiledPass } from '../tiler.js';
import { perceiver } from './perceiver.js';

export interface Conditioning {
  /** [latents, width] */
  condition: Float32Array;
  emotion: Float32Array;
}

const KERNEL = 3;
const POSITIONS = 5000;
/** Every two of them become 1 MB of activations, so this keeps those under 128 MiB. */
const TILE_ROWS = 256;

/** The outputs of an unpadded convolution with a stride of 2. */
const halved = (inputs: number) => Math.floor((inputs - 1) / 2);

/** Treats the features as an image. Its last output for a clip may reach beyond that clip, and is to be dropped. */
function subsample(tile: Tile, embed: Module): Signal {
  const { graph, input } = tile;
  const width = embed.side('conv.0.weight');
  tile.need(0, 2);
  const windows = byRows((rows) =>
    new Int32Array((rows / 2) * KERNEL).map((_, i) => Math.min(2 * Math.floor(i / KERNEL) + (i % KERNEL), rows - 1)),
  );
  // With a window's rows as channels, the result is already in the order in which the original flattens it.
  const images = graph.reshape(tile.gather(input.value, windows), [-1, KERNEL, input.channels]);
  const weight = graph.constant(embed.read('conv.0.weight', width, 1, KERNEL, KERNEL), [width, KERNEL, KERNEL]);
  const maps = graph.op('Conv', [images, weight, graph.constant(embed.read('conv.0.bias', width))], { strides: [2] });
  const flat = width * halved(input.channels);
  const rows = graph.reshape(graph.op('Relu', [maps]), [-1, flat]);
  const value = embed.at('out.0').linear(graph, rows, [width, flat], { scale: Math.sqrt(width) });
  return { value, channels: width, stride: 2, before: 0, after: 1, zeroed: false };
}

/** Transformer-XL's attention, but with the key's own position where that has its distance. */
function positionalAttention(pack: Pack, x: Value, positions: Value, module: Module): Value {
  const { graph, channels: width } = pack;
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

function conformer(pack: Pack, encoder: Module, depth: number): Value {
  const { graph, channels: width } = pack;
  const table = encoder.at('embed.pos_enc').constant(graph, 'pe', [1, POSITIONS, width]);
  const positions = pack.pick(table, 'positions', (_, row) => row);
  let x = pack.input;
  for (const layer of encoder.list('encoders', depth, 'norm_mha.weight')) {
    const normed = (name: string) => layer.at(name).norm(graph, x, width);
    x = graph.op('Add', [x, positionalAttention(pack, normed('norm_mha'), positions, layer.at('self_attn'))]);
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

  async function open(prefix: string, depth: number, finish = (_: Graph, latents: Value) => latents) {
    const encoder = root.at(`${prefix}conditioning_encoder`);
    const size = { ...plan, rows: Math.min(plan.rows, TILE_ROWS) };
    const front = await tiledPass(compile, size, channels, (tile) => subsample(tile, encoder.at('embed')));
    const back = await packedPass(compile, plan, front.channels, (pack) => {
      const latents = perceiver(
        pack,
        conformer(pack, encoder, depth),
        front.channels,
        root.at(`${prefix}perceiver_encoder`),
      );
      return { value: finish(pack.graph, latents), perClip: true };
    });
    return async (clips: Required<Sequence>[]) => {
      const embedded = await runPasses(
        [front],
        clips.map(({ data }) => data),
        channels,
      );
      return back(
        clips.map(({ data, valid }, i) => ({
          data: embedded[i]!.subarray(0, halved(data.length / channels) * front.channels),
          valid: halved(valid),
        })),
      );
    };
  }

  const speaker = await open('', 6);
  const emotion = await open('emo_', 4, (graph, latent) => {
    const width = root.side('perceiver_encoder.latents', 1);
    const widened = root
      .at('emovec_layer')
      .linear(graph, latent, [width, root.side('emo_perceiver_encoder.latents', 1)]);
    return root.at('emo_layer').linear(graph, widened, [width, width]);
  });
  return async (clips) => {
    const [conditions, emotions] = [await speaker(clips), await emotion(clips)];
    return conditions.map((condition, i) => ({ condition, emotion: emotions[i]! }));
  };
}
