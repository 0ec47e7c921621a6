// A perceiver resampler: a few learnt rows attend to a clip of any length.

import type { Value } from '../graph/graph.js';
import { attend, gated, HEAD_WIDTH } from '../layers/conformer.js';
import type { Module } from '../layers/module.js';
import type { Pack } from '../tiling/pack.js';

const DEPTH = 2;
const NO_BIAS = { bias: false };

/** Gives the latents of all clips, as [clips * latents, width]. */
export function perceiver(pack: Pack, x: Value, channels: number, module: Module): Value {
  const { graph } = pack;
  const [count, width] = [module.side('latents'), module.side('latents', 1)];
  const context = module.at('proj_context').linear(graph, x, [width, channels]);
  const repeats = pack.feed(`latents_${count}`, 'int32', 1, ({ clips }) => ({
    data: new Int32Array(clips.length * count).map((_, i) => i % count),
    shape: [clips.length * count],
  }));
  let latents = graph.op('Gather', [graph.constant(module.read('latents', count, width), [count, width]), repeats]);

  for (const layer of module.list('layers', DEPTH, '0.to_q.weight')) {
    const inner = layer.side('0.to_q.weight', 0, HEAD_WIDTH);
    const query = layer.at('0.to_q').linear(graph, latents, [inner, width], { ...NO_BIAS, scale: HEAD_WIDTH ** -0.5 });
    const [own, others] = [latents, context].map((y) =>
      layer.at('0.to_kv').linear(graph, y, [2 * inner, width], NO_BIAS),
    );
    const memory = graph.op('Concat', [graph.reshape(own!, [-1, count, 2 * inner]), pack.spread(others!)], { axis: 1 });
    const inputs = [graph.reshape(query, [-1, count, inner]), ...graph.split(memory, 2, 2)];
    const mixed = graph.reshape(
      attend(graph, inputs, inner / HEAD_WIDTH, () => pack.keyMask(count)),
      [-1, inner],
    );
    latents = graph.op('Add', [latents, layer.at('0.to_out').linear(graph, mixed, [width, inner], NO_BIAS)]);

    const wide = layer.side('1.2.weight', 1);
    const hidden = gated(graph, layer.at('1.0').linear(graph, latents, [2 * wide, width]), 'Gelu');
    latents = graph.op('Add', [latents, layer.at('1.2').linear(graph, hidden, [width, wide])]);
  }
  const unit = graph.op('Div', [latents, graph.op('ReduceL2', [latents, graph.integers([1])])]);
  return graph.op('Mul', [
    unit,
    graph.constant(module.read('norm.gamma', width).map((gain) => gain * Math.sqrt(width))),
  ]);
}
