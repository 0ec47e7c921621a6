import { sizeOf } from '../../core/arrays.js';
import { RunError } from '../../core/errors.js';
import type { Checkpoint } from '../../formats/checkpoints/weights.js';
import type { Graph, Value } from '../graph/graph.js';
import { type Convolution, layerNorm, linear } from './layers.js';

/** The tensors of one PyTorch module: those of a checkpoint whose names start with its own. */
export class Module {
  constructor(
    private readonly checkpoint: Checkpoint,
    private readonly prefix = '',
  ) {}

  at(name: string): Module {
    return new Module(this.checkpoint, `${this.prefix}${name}.`);
  }

  has(name: string): boolean {
    return this.checkpoint.has(this.prefix + name);
  }

  refuse(name: string, why: string): RunError {
    const tensor = `${this.checkpoint.path}: tensor ${this.prefix}${name}`;
    return new RunError(`${tensor} ${why}. Check that the weights belong to this model.`);
  }

  /** One side of a tensor, for the widths that no configuration gives. */
  side(name: string, axis = 0, multipleOf = 1): number {
    const shape = this.checkpoint.shapeOf(this.prefix + name);
    if (!shape) throw this.refuse(name, 'is missing');
    const side = shape[axis];
    if (!side || side % multipleOf !== 0) throw this.refuse(name, `has shape [${shape.slice(0, 8).join(', ')}]`);
    return side;
  }

  /** The `count` members of a module list. `tensor` is one that each has, to tell that there are no more. */
  list(name: string, count: number, tensor: string): Module[] {
    const beyond = `${name}.${count}.${tensor}`;
    if (this.has(beyond)) throw this.refuse(beyond, `belongs to a model with more than ${count} layers there`);
    return Array.from({ length: count }, (_, i) => this.at(`${name}.${i}`));
  }

  read(name: string, ...shape: number[]): Float32Array {
    return this.checkpoint.read(this.prefix + name, shape);
  }

  /** A tensor as a constant of the graph, of `shape` without its leading ones. */
  constant(graph: Graph, name: string, shape: number[]): Value {
    return graph.constant(
      this.checkpoint.locate(this.prefix + name, shape),
      shape.slice(shape.findIndex((side) => side > 1)),
    );
  }

  /** A weight with a length for each index of `axis`. PyTorch has had two names for the lengths and the directions. */
  normedWeight(shape: number[], axis: number): Float32Array {
    const names = this.has('weight_g')
      ? ['weight_g', 'weight_v']
      : [0, 1].map((i) => `parametrizations.weight.original${i}`);
    const weight = this.read(names[1]!, ...shape);
    const lengths = this.read(names[0]!, ...shape.map((side, i) => (i === axis ? side : 1)));
    const run = sizeOf(shape.slice(axis + 1));
    const squares = new Float64Array(lengths.length);
    const indexOf = (at: number) => Math.floor(at / run) % lengths.length;
    for (let at = 0; at < weight.length; at++) squares[indexOf(at)]! += weight[at]! * weight[at]!;
    const factors = squares.map((sum, i) => lengths[i]! / Math.max(Math.sqrt(sum), 1e-12));
    for (let at = 0; at < weight.length; at++) weight[at]! *= factors[indexOf(at)]!;
    return weight;
  }

  /** `shape` starts with the outputs. The weight stays in the file if it can. */
  linear(
    graph: Graph,
    x: Value,
    shape: number[],
    { bias = true, scale }: { bias?: boolean; scale?: number } = {},
  ): Value {
    const outputs = shape[0]!;
    const weight = this.checkpoint.locate(`${this.prefix}weight`, shape);
    return linear(graph, x, { weight, outputs, bias: bias ? this.read('bias', outputs) : undefined, scale });
  }

  norm(graph: Graph, x: Value, width: number, epsilon = 1e-5): Value {
    return layerNorm(graph, x, { weight: this.read('weight', width), bias: this.read('bias', width), epsilon });
  }

  convolution(
    shape: [outputs: number, inputsPerGroup: number, kernel: number],
    { bias = true, ...layout }: { padding: number; stride?: number; groups?: number; bias?: boolean },
  ): Convolution {
    const [outputs, , kernel] = shape;
    const weights = { weight: this.read('weight', ...shape), bias: bias ? this.read('bias', outputs) : undefined };
    return { outputs, kernel, stride: 1, dilation: 1, ...layout, ...weights };
  }
}
