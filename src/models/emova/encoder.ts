// EMOVA's speech tokenizer: SPIRAL's convolutions and transformers, then finite scalar quantization.
import type { Encoder } from '../codec.js';
import type { Graph, Value } from '../graph/graph.js';
import type { Compile } from '../graph/session.js';
import { HEAD_WIDTH, mlp, selfAttention } from '../layers/conformer.js';
import { convolve } from '../layers/convolution.js';
import type { Module } from '../layers/module.js';
import type { Pack } from '../tiling/pack.js';
import { type PackPlan, packedPass } from '../tiling/packer.js';
import { roundUp, runPasses } from '../tiling/pass.js';
import type { Signal, Tile } from '../tiling/tile.js';
import { tiledPass } from '../tiling/tiler.js';
import { BANDS, emovaFeatures } from './features.js';

const KERNEL = 5;
const POSITIONS = { kernel: 128, groups: 16 };
const DIGITS = 4;
const LEVELS = 8;
const HALF_RANGE = ((LEVELS - 1) * 0.999) / 2;
/** The original has tan where the inverse of tanh was meant. */
const SHIFT = Math.tan(0.5 / HALF_RANGE);

const SAMPLES_PER_CODE = 640;
/** 100 s, the most that the original encodes at once. */
const LONGEST_PIECE = 1_600_000;

/** Equal pieces, because a short remainder would be standardised on its own and have nothing to attend to. */
function piecesOf(samples: Float32Array): Float32Array[] {
  const count = Math.ceil(samples.length / LONGEST_PIECE);
  const start = (piece: number) => roundUp((piece * samples.length) / count, SAMPLES_PER_CODE);
  return Array.from({ length: count }, (_, piece) => samples.subarray(start(piece), start(piece + 1)));
}

const widthOf = (block: Module) => block.side('conv.conv.weight');

const activate = (graph: Graph, x: Value, block: Module) =>
  graph.op('Relu', [block.at('norm').norm(graph, x, widthOf(block))]);

function pointwise(graph: Graph, x: Value, channels: number, block: Module): Value {
  const y = block.at('conv.conv').linear(graph, x, [widthOf(block), channels, 1]);
  return block.at('norm').norm(graph, y, widthOf(block));
}

function halve(tile: Tile, x: Signal, block: Module): Signal {
  const layer = block.at('conv.conv').convolution([widthOf(block), x.channels, KERNEL], { stride: 2, padding: 1 });
  const y = convolve(tile, x, layer, 'native');
  return { ...y, value: activate(tile.graph, y.value, block) };
}

function transformer(pack: Pack, input: Value, block: Module, depth: number): Value {
  const { graph } = pack;
  const { kernel, groups } = POSITIONS;
  const width = block.side('layer_norm.weight', 0, HEAD_WIDTH);
  const positions = block.at('pos_conv.0');
  const embedded = pack.convolve(input, width, {
    weight: positions.normedWeight([width, width / groups, kernel], 2),
    bias: positions.read('bias', width),
    ...{ outputs: width, kernel, groups, stride: 1, dilation: 1, padding: kernel / 2 },
  });
  let x = graph.op('Add', [input, graph.op('Gelu', [embedded])]);
  for (const layer of block.list('layers', depth, 'fc1.weight')) {
    const normed = (name: string) => layer.at(name).norm(graph, x, width);
    const projections = ['q', 'k', 'v', 'out'].map((name) => layer.at(`self_attn.${name}_proj`));
    const heads = width / HEAD_WIDTH;
    x = graph.op('Add', [x, selfAttention(pack, normed('self_attn_layer_norm'), { projections, width, heads })]);
    const fed = mlp(graph, normed('final_layer_norm'), [layer.at('fc1'), layer.at('fc2')], {
      width,
      activation: 'gelu',
    });
    x = graph.op('Add', [x, fed]);
  }
  return block.at('layer_norm').norm(graph, x, width);
}

/** Rounds each of a frame's values to a digit of its code. */
function quantize(latents: Float32Array): number[] {
  return Array.from({ length: latents.length / DIGITS }, (_, frame) =>
    latents
      .subarray(frame * DIGITS, (frame + 1) * DIGITS)
      .reduceRight((code, z) => code * LEVELS + Math.round(HALF_RANGE * Math.tanh(z + SHIFT) - 0.5) + LEVELS / 2, 0),
  );
}

/** The returned function gives a code for every 40 ms of each clip. */
export async function openEmova(root: Module, plan: PackPlan, compile: Compile): Promise<Encoder> {
  const features = await emovaFeatures(root.at('encoder.encoder.wav2spec.featurizer'));
  const block = (index: number) => root.at(`encoder.encoder.feature_encoder.block_modules.${index}`);

  const front = await tiledPass(compile, plan, BANDS, (tile) =>
    halve(tile, halve(tile, tile.input, block(0)), block(1)),
  );
  const back = await packedPass(compile, plan, front.channels, (pack) => {
    const { graph } = pack;
    const narrow = widthOf(block(2));
    let x = transformer(pack, pointwise(graph, pack.input, front.channels, block(2)), block(3), 2);
    const widen = block(4)
      .at('conv.conv')
      .convolution([widthOf(block(4)), narrow, KERNEL], { padding: 2 });
    x = activate(graph, pack.convolve(x, narrow, widen), block(4));
    x = transformer(pack, pointwise(graph, x, widen.outputs, block(5)), block(6), 10);
    return { value: root.at('encoder.pre_quant').linear(graph, x, [DIGITS, widthOf(block(5))]) };
  });
  return async (clips) => {
    const pieces = clips.map(piecesOf);
    const halved = await runPasses([front], pieces.flat().map(features), BANDS);
    const latents = await back(halved.map((data) => ({ data })));
    return pieces.map(({ length }) => Int16Array.from(latents.splice(0, length).flatMap(quantize)));
  };
}
