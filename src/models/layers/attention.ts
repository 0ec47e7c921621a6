import type { Graph, Value } from '../graph/graph.js';
import { type Linear, linear } from './layers.js';

/** Far enough down to vanish in a softmax. Shaders need not support infinity. */
export const HIDDEN = -1e30;

export interface Heads {
  count: number;
  width: number;
}

export interface AttentionWeights {
  /** With the scale of the scores folded in. */
  query: Linear;
  key: Linear;
  value: Linear;
  output: Linear;
}

/** What all layers share: the rotary tables, [steps, width], and the mask that is added to the scores. */
export interface Positions {
  cos: Value;
  /** Negated in its first half. */
  sin: Value;
  mask: Value;
}

/** Keys and values, each [heads, steps, width]. */
export type Memory = [keys: Value, values: Value];

/** Self-attention with rotary positions, over `past` and `x`. Also gives the keys and values of both. */
export function attention(
  graph: Graph,
  x: Value,
  weights: AttentionWeights,
  heads: Heads,
  { cos, sin, mask }: Positions,
  past: Memory,
): { output: Value; memory: Memory } {
  const project = (layer: Linear) =>
    graph.transpose(graph.reshape(linear(graph, x, layer), [-1, heads.count, heads.width]), [1, 0, 2]);
  const rotate = (y: Value) => {
    const swapped = graph.op('Concat', graph.split(y, 2, 2).toReversed(), { axis: 2 });
    return graph.op('Add', [graph.op('Mul', [y, cos]), graph.op('Mul', [swapped, sin])]);
  };
  const own = [rotate(project(weights.key)), project(weights.value)];
  const [keys, values] = own.map((now, i) => graph.op('Concat', [past[i]!, now], { axis: 1 })) as Memory;
  const scores = graph.op('MatMul', [rotate(project(weights.query)), graph.transpose(keys, [0, 2, 1])]);
  const mixed = graph.op('MatMul', [graph.op('Softmax', [graph.op('Add', [scores, mask])]), values]);
  const merged = graph.reshape(graph.transpose(mixed, [1, 0, 2]), [-1, heads.count * heads.width]);
  return { output: linear(graph, merged, weights.output), memory: [keys, values] };
}
