// w2v-BERT 2.0: SeamlessM4T's filterbank features, then conformer layers.
import { kaldiFbank } from '../../audio/spectra/kaldi.js';
import { standardise } from '../../audio/spectra/standardise.js';
import type { Value } from '../graph/graph.js';
import type { Compile } from '../graph/session.js';
import { HIDDEN } from '../layers/attention.js';
import { convolutionModule, mlp, type ScoreBias, selfAttention } from '../layers/conformer.js';
import type { Module } from '../layers/module.js';
import type { Pack } from '../tiling/pack.js';
import { type PackPlan, packedPass, type Sequence } from '../tiling/packer.js';
import { FEATURES, type W2vBertConfig } from './config.js';

export interface W2vBert {
  config: W2vBertConfig;
  layers: number;
  /** Of each channel of the last layer. */
  mean: Float32Array;
  variance: Float32Array;
}

const PADDING = 1;

/** Joins frames in pairs. An odd last frame is padded to a row, which is not valid. */
function seamlessFeatures(): (samples: Float32Array) => Required<Sequence> {
  const fbank = kaldiFbank('povey', FEATURES / 2);
  return (samples) => {
    const frames = fbank(samples);
    standardise(frames, (variance) => Math.sqrt(variance + 1e-7));
    const rows = frames.data.length / FEATURES;
    const data = new Float32Array(Math.ceil(rows) * FEATURES).fill(PADDING);
    data.set(frames.data);
    return { data, valid: Math.floor(rows) };
  };
}

/** Scores each query against an embedding per clamped distance, and looks those scores up for each key. */
function distanceBias(pack: Pack, attention: Module, config: W2vBertConfig): ScoreBias {
  const { graph } = pack;
  const { left_max_position_embeddings: left, right_max_position_embeddings: right } = config;
  const distances = left + right + 1;
  const width = config.hidden_size / config.num_attention_heads;
  // Hidden keys get a further distance, which spares a pass over the scores.
  const columns = distances + 1;
  const embeddings = attention.read('distance_embedding.weight', distances, width);
  const transposed = new Float32Array(width * columns).map(
    (_, i) => embeddings[(i % columns) * width + Math.floor(i / columns)] ?? 0,
  );
  const table = graph.constant(transposed, [width, columns]);
  const hiding = graph.constant(new Float32Array(columns).fill(HIDDEN, distances));
  const indices = pack.feed('distances', 'int32', 3, ({ clips, longest }) => {
    const data = new Int32Array(clips.length * longest * longest).fill(distances);
    for (const { index, valid } of clips) {
      for (let query = 0, at = index * longest * longest; query < longest; query++, at += longest) {
        for (let key = 0; key < valid; key++) data[at + key] = Math.min(Math.max(key - query, -left), right) + left;
      }
    }
    return { data, shape: [clips.length, longest, longest] };
  });
  return (_, query) =>
    graph.op('GatherElements', [graph.op('Add', [graph.op('MatMul', [query, table]), hiding]), indices], { axis: 2 });
}

function conformerLayer(pack: Pack, input: Value, layer: Module, config: W2vBertConfig): Value {
  const { graph } = pack;
  const { hidden_size: width, num_attention_heads: heads, layer_norm_eps: epsilon } = config;
  let x = input;
  const normed = (name: string) => layer.at(name).norm(graph, x, width, epsilon);
  const add = (branch: Value) => {
    x = graph.op('Add', [x, branch]);
  };
  const halfStep = (name: string) => {
    const pair: [Module, Module] = [layer.at(`${name}.intermediate_dense`), layer.at(`${name}.output_dense`)];
    return mlp(graph, normed(`${name}_layer_norm`), pair, { width, activation: 'silu', scale: 0.5 });
  };
  const projections = ['q', 'k', 'v', 'out'].map((name) => layer.at(`self_attn.linear_${name}`));
  const bias = distanceBias(pack, layer.at('self_attn'), config);
  const convolution = { width, causal: true, bias: false, norm: 'depthwise_layer_norm', epsilon };

  add(halfStep('ffn1'));
  add(selfAttention(pack, normed('self_attn_layer_norm'), { projections, width, heads, bias }));
  add(convolutionModule(pack, normed('conv_module.layer_norm'), layer.at('conv_module'), convolution));
  add(halfStep('ffn2'));
  return normed('final_layer_norm');
}

/** The returned function gives each clip's standardised hidden states, as [rows, width]. */
export async function openW2vBert(
  root: Module,
  { config, layers, mean, variance }: W2vBert,
  plan: PackPlan,
  compile: Compile,
): Promise<(clips: Float32Array[]) => Promise<Required<Sequence>[]>> {
  const features = seamlessFeatures();
  const run = await packedPass(compile, plan, FEATURES, (pack) => {
    const { graph } = pack;
    const normed = root.at('feature_projection.layer_norm').norm(graph, pack.input, FEATURES, config.layer_norm_eps);
    let x = pack.zeroInvalid(
      root.at('feature_projection.projection').linear(graph, normed, [config.hidden_size, FEATURES]),
    );
    for (let i = 0; i < layers; i++) x = conformerLayer(pack, x, root.at(`encoder.layers.${i}`), config);
    const centred = graph.op('Sub', [x, graph.constant(mean)]);
    return { value: graph.op('Div', [centred, graph.constant(variance.map(Math.sqrt))]) };
  });
  return async (clips) => {
    const inputs = clips.map(features);
    return (await run(inputs)).map((data, i) => ({ data, valid: inputs[i]!.valid }));
  };
}
