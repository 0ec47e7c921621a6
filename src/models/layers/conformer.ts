// The layers of encoders that see a whole clip at once: transformers, conformers and perceivers.
import type { Graph, Value } from '../graph/graph.js';
import type { Pack } from '../tiling/pack.js';
import type { Module } from './module.js';

/** The width of a head in the models that do not state their number of heads. */
export const HEAD_WIDTH = 64;

/** Gives what is added to one head's scores. It must hide the keys that are not valid. */
export type ScoreBias = (head: number, query: Value) => Value;

const silu = (graph: Graph, x: Value): Value => graph.op('Mul', [x, graph.op('Sigmoid', [x])]);

/** The first half of the channels, times the activated second half. */
export function gated(graph: Graph, x: Value, activation: 'Sigmoid' | 'Gelu'): Value {
  const [values, gates] = graph.split(x, 2, 1);
  return graph.op('Mul', [values!, graph.op(activation, [gates!])]);
}

/** Each head's share of a [clips, rows, channels] tensor. */
export const byHead = (graph: Graph, x: Value, heads: number): Value[] => graph.split(x, heads, 2);

/** The product of each row of `a` with each row of `b`, clip by clip. */
export const products = (graph: Graph, a: Value, b: Value): Value =>
  graph.op('MatMul', [a, graph.transpose(b, [0, 2, 1])]);

/**
 * Attention on [clips, rows, channels] tensors, with the queries scaled already. One head at a time, so that the scores
 * of a short clip stay in cache and those of a long one in memory.
 */
export function attend(graph: Graph, [query, key, value]: Value[], heads: number, bias: ScoreBias): Value {
  const [keys, values] = [byHead(graph, key!, heads), byHead(graph, value!, heads)];
  const mixed = byHead(graph, query!, heads).map((own, head) => {
    const scores = graph.op('Add', [products(graph, own, keys[head]!), bias(head, own)]);
    return graph.op('MatMul', [graph.op('Softmax', [scores]), values[head]!]);
  });
  return graph.op('Concat', mixed, { axis: 2 });
}

export interface SelfAttention {
  /** The modules of the query, key, value and output projections. */
  projections: Module[];
  width: number;
  heads: number;
  /** By default it only hides keys. */
  bias?: ScoreBias;
  /** Added to every query, at its scale. */
  queryOffset?: Value;
}

export function selfAttention(pack: Pack, x: Value, layer: SelfAttention): Value {
  const { graph } = pack;
  const { projections, width, heads, bias = () => pack.keyMask(), queryOffset } = layer;
  const project = (index: number, y: Value, scale?: number) =>
    projections[index]!.linear(graph, y, [width, width], { scale });
  const query = project(0, x, (width / heads) ** -0.5);
  const inputs = [queryOffset ? graph.op('Add', [query, queryOffset]) : query, project(1, x), project(2, x)];
  const spread = inputs.map((input) => pack.spread(input));
  return project(3, pack.collect(attend(graph, spread, heads, bias), width));
}

/** Widens, activates and narrows again. The checkpoint says how wide. */
export function mlp(
  graph: Graph,
  x: Value,
  [up, down]: [Module, Module],
  { width, activation, scale }: { width: number; activation: 'gelu' | 'silu'; scale?: number },
): Value {
  const inner = up.side('weight');
  const wide = up.linear(graph, x, [inner, width]);
  const activated = activation === 'gelu' ? graph.op('Gelu', [wide]) : silu(graph, wide);
  return down.linear(graph, activated, [width, inner], { scale });
}

/** A conformer's convolution module, after its first norm. `norm` names the one inside it. */
export function convolutionModule(
  pack: Pack,
  x: Value,
  module: Module,
  {
    width,
    causal,
    bias,
    norm,
    epsilon,
  }: { width: number; causal: boolean; bias: boolean; norm: string; epsilon?: number },
): Value {
  const { graph } = pack;
  const kernel = module.side('depthwise_conv.weight', 2);
  const padding = causal ? kernel - 1 : Math.floor(kernel / 2);
  const depthwise = module.at('depthwise_conv').convolution([width, 1, kernel], { padding, groups: width, bias });
  const wide = module.at('pointwise_conv1').linear(graph, pack.zeroInvalid(x), [2 * width, width, 1], { bias });
  const mixed = pack.convolve(gated(graph, wide, 'Sigmoid'), width, depthwise);
  const activated = silu(graph, module.at(norm).norm(graph, mixed, width, epsilon));
  return module.at('pointwise_conv2').linear(graph, activated, [width, width, 1], { bias });
}
