// Mimi's encoder: SEANet convolutions, a causal transformer, a downsampler and two residual quantizers.
import type { Weights } from '../../formats/checkpoints/weights.js';
import type { Compile } from '../graph/session.js';
import { type Codec, codecOf } from '../hosting/hosted-codec.js';
import { causalPass } from '../layers/causal.js';
import { convolve, convolveRepeatingEdges } from '../layers/convolution.js';
import {
  type Convolution,
  expandedElu,
  feedForward,
  type Linear,
  layerNorm,
  linear,
  residualCodes,
  scaleRows,
} from '../layers/layers.js';
import type { Pass } from '../tiling/pass.js';
import type { Signal, Tile } from '../tiling/tile.js';
import { chain, type Block as TiledBlock, tiledPass, tiledPasses } from '../tiling/tiler.js';
import { type MimiConfig, STEPS_PER_FRAME } from './config.js';
import type { FrontPlan, MimiPlan } from './plans.js';

export interface Mimi {
  config: MimiConfig;
  weights: Weights;
  codebooks: number;
  /** The transformer steps that each one sees. May be infinite. */
  window: number;
}

type Block = TiledBlock<FrontPlan>;

/** The convolutions, in blocks that may each have tiles of their own. */
function seanet({ config, weights }: Mimi): Block[] {
  const conv =
    (name: string, outputs: number, kernel: number, { stride = 1, dilation = 1 } = {}): Block =>
    (tile, x, plan) => {
      const layer: Convolution = {
        weight: weights.read(`encoder.layers.${name}.conv.weight`, [outputs, x.channels, kernel]),
        bias: weights.read(`encoder.layers.${name}.conv.bias`, [outputs]),
        padding: (kernel - 1) * dilation + 1 - stride,
        ...{ outputs, kernel, stride, dilation },
      };
      return convolve(tile, x, layer, stride > 1 ? plan.strided : plan.others);
    };
  const elu: Block = ({ graph }, x, plan) => ({
    ...x,
    value: plan.expandElu ? expandedElu(graph, x.value) : graph.op('Elu', [x.value]),
  });
  const residual =
    (...layers: Block[]): Block =>
    (tile, x, plan) => {
      const y = chain(layers)(tile, x, plan);
      return { ...y, value: tile.graph.op('Add', [x.value, y.value]) };
    };

  const blocks = config.upsampling_ratios.toReversed().map((stride, level) => {
    const channels = config.num_filters * 2 ** level;
    const first = 1 + level * (config.num_residual_layers + 2);
    const units = Array.from({ length: config.num_residual_layers }, (_, unit) =>
      residual(
        elu,
        conv(`${first + unit}.block.1`, Math.floor(channels / config.compress), config.residual_kernel_size, {
          dilation: config.dilation_growth_rate ** unit,
        }),
        elu,
        conv(`${first + unit}.block.3`, channels, 1),
      ),
    );
    return [...units, elu, conv(`${first + units.length + 1}`, channels * 2, stride * 2, { stride })];
  });
  const last = 2 + blocks.length * (config.num_residual_layers + 2);
  blocks[0]!.unshift(conv('0', config.num_filters, config.kernel_size));
  blocks.push([elu, conv(`${last}`, config.hidden_size, config.last_kernel_size)]);
  return blocks.map(chain);
}

function transformer({ config, weights, window }: Mimi, plan: MimiPlan, compile: Compile): Promise<Pass> {
  const { hidden_size: channels, intermediate_size: inner } = config;
  const heads = { count: config.num_attention_heads, width: config.head_dim };
  const merged = heads.count * heads.width;
  const shape = { channels, heads, window, ropeTheta: config.rope_theta };

  return causalPass(compile, { rows: plan.steps, fixed: plan.fixed }, shape, (graph, input, attend) => {
    let x = input;
    for (let layer = 0; layer < config.num_hidden_layers; layer++) {
      const read = (name: string, ...sides: number[]) =>
        weights.read(`encoder_transformer.layers.${layer}.${name}`, sides);
      const dense = (name: string, outputs: number, inputs: number, scale?: Float32Array): Linear => {
        const weight = read(`${name}.weight`, outputs, inputs);
        return { outputs, weight: scale ? scaleRows(weight, scale) : weight };
      };
      const normed = (name: string) =>
        layerNorm(graph, x, {
          weight: read(`${name}.weight`, channels),
          bias: read(`${name}.bias`, channels),
          epsilon: config.norm_eps,
        });

      const attended = attend(normed('input_layernorm'), {
        query: dense('self_attn.q_proj', merged, channels, new Float32Array(merged).fill(heads.width ** -0.5)),
        key: dense('self_attn.k_proj', merged, channels),
        value: dense('self_attn.v_proj', merged, channels),
        output: dense('self_attn.o_proj', channels, merged, read('self_attn_layer_scale.scale', channels)),
      });
      x = graph.op('Add', [x, attended]);
      const up = dense('mlp.fc1', inner, channels);
      const down = dense('mlp.fc2', channels, inner, read('mlp_layer_scale.scale', channels));
      x = graph.op('Add', [x, feedForward(graph, normed('post_attention_layernorm'), up, down)]);
    }
    return x;
  });
}

function quantizer({ config, weights, codebooks }: Mimi, tile: Tile): Signal {
  const { graph } = tile;
  const { hidden_size: channels, codebook_size: size, vector_quantization_hidden_dimension: width } = config;
  const frames = convolveRepeatingEdges(tile, tile.input, {
    weight: weights.read('downsample.conv.weight', [channels, channels, 2 * STEPS_PER_FRAME]),
    outputs: channels,
    kernel: 2 * STEPS_PER_FRAME,
    stride: STEPS_PER_FRAME,
    dilation: 1,
    padding: STEPS_PER_FRAME,
  });

  function codes(kind: string, levels: number) {
    if (levels === 0) return [];
    const read = (name: string, ...sides: number[]) =>
      weights.read(`quantizer.${kind}_residual_vector_quantizer.${name}`, sides);
    const projected =
      width === channels
        ? frames.value
        : linear(graph, frames.value, { weight: read('input_proj.weight', width, channels, 1), outputs: width });
    const books = Array.from({ length: levels }, (_, level) => {
      const shares = read(`layers.${level}.codebook.cluster_usage`, size).map((usage) => 1 / Math.max(usage, 1e-5));
      return scaleRows(read(`layers.${level}.codebook.embed_sum`, size, width), shares);
    });
    return residualCodes(graph, projected, books, size);
  }

  const semantic = Math.min(codebooks, config.num_semantic_quantizers);
  const columns = [...codes('semantic', semantic), ...codes('acoustic', codebooks - semantic)];
  return { ...frames, value: graph.op('Concat', columns, { axis: 1 }), channels: codebooks };
}

export async function openMimi(mimi: Mimi, plan: MimiPlan, compile: Compile): Promise<Codec> {
  const { fixed, front } = plan;
  const passes = await tiledPasses(compile, seanet(mimi), front, fixed);
  passes.push(await transformer(mimi, plan, compile));
  const { hidden_size: channels } = mimi.config;
  passes.push(
    await tiledPass(compile, { rows: plan.quantizerSteps, fixed }, channels, (tile) => quantizer(mimi, tile)),
  );
  return codecOf(passes, new Array<number>(mimi.codebooks).fill(1));
}
