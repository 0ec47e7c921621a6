// The encoder of MaskGCT's semantic codec: ConvNeXt blocks, then the nearest of some unit vectors.

import type { Compile } from '../graph/session.js';
import { mlp } from '../layers/conformer.js';
import { convolve } from '../layers/convolution.js';
import { linear, residualCodes, unitRows } from '../layers/layers.js';
import type { Module } from '../layers/module.js';
import type { PackPlan, Sequence } from '../tiling/packer.js';
import { runPasses } from '../tiling/pass.js';
import type { Signal, Tile } from '../tiling/tile.js';
import { tiledPass } from '../tiling/tiler.js';

const BLOCKS = 12;
const KERNEL = 7;
const PADDING = 3;
const EPSILON = 1e-6;

function convNext(tile: Tile, x: Signal, block: Module): Signal {
  const { graph } = tile;
  const width = x.channels;
  const depthwise = block.at('dwconv').convolution([width, 1, KERNEL], { padding: PADDING, groups: width });
  const mixed = convolve(tile, x, depthwise, 'native');
  const normed = block.at('norm').norm(graph, mixed.value, width, EPSILON);
  const fed = mlp(graph, normed, [block.at('pwconv1'), block.at('pwconv2')], { width, activation: 'gelu' });
  const scaled = graph.op('Mul', [fed, graph.constant(block.read('gamma', width))]);
  return { ...mixed, value: graph.op('Add', [x.value, scaled]) };
}

/** The returned function gives a code for every row of a clip, valid or not. */
export async function openSemanticCodec(
  root: Module,
  channels: number,
  plan: PackPlan,
  compile: Compile,
): Promise<(clips: Sequence[]) => Promise<Int32Array[]>> {
  const backbone = root.at('encoder.0');
  const quantizer = root.at('quantizer.quantizers.0');
  const width = backbone.side('embed.weight');
  const [size, codeWidth] = [quantizer.side('codebook.weight'), quantizer.side('codebook.weight', 1)];

  const pass = await tiledPass(compile, plan, channels, (tile) => {
    const { graph } = tile;
    const embed = backbone.at('embed').convolution([width, channels, KERNEL], { padding: PADDING });
    let x = convolve(tile, tile.input, embed, 'native');
    x = { ...x, value: backbone.at('norm').norm(graph, x.value, width, EPSILON) };
    for (const block of backbone.list('convnext', BLOCKS, 'gamma')) x = convNext(tile, x, block);
    const normed = backbone.at('final_layer_norm').norm(graph, x.value, width, EPSILON);
    const projected = linear(graph, root.at('encoder.1').linear(graph, normed, [channels, width]), {
      weight: quantizer.at('in_project').normedWeight([codeWidth, channels, 1], 0),
      bias: quantizer.read('in_project.bias', codeWidth),
      outputs: codeWidth,
    });
    // Among unit vectors, the nearest does not depend on the length of the one that is looked up.
    const codebook = unitRows(quantizer.read('codebook.weight', size, codeWidth), size);
    const [value] = residualCodes(graph, projected, [codebook], size);
    return { ...x, value: value!, channels: 1 };
  });
  return async (clips) => {
    const codes = await runPasses(
      [pass],
      clips.map(({ data }) => data),
      channels,
    );
    return codes.map((floats) => Int32Array.from(floats));
  };
}
