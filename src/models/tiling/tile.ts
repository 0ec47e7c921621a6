import { Graph, type Value } from '../graph/graph.js';
import type { Model } from '../graph/onnx.js';
import type { Feeds } from '../graph/session.js';

/** The rows from `start` up to, but not including, `end`. */
export interface Span {
  start: number;
  end: number;
}

/** A [steps, channels] tensor that covers a tile. */
export interface Signal {
  value: Value;
  channels: number;
  /** Rows of the tile's input per step. */
  stride: number;
  /** How many steps at each end are wrong, because they depend on rows outside the tile. */
  before: number;
  after: number;
  /** Whether it is known to be zero between the clips. */
  zeroed: boolean;
}

/** One tile's size, and where the clips lie in it. They may reach beyond it on either side. */
export interface Contents {
  rows: number;
  clips: Span[];
}

/** Keeps indices that depend only on a tile's size for as long as that stays the same. */
export function byRows(make: (rows: number) => Int32Array): (contents: Contents) => Int32Array {
  let last: { rows: number; indices: Int32Array } | undefined;
  return ({ rows }) => {
    if (last?.rows !== rows) last = { rows, indices: make(rows) };
    return last.indices;
  };
}

/** Whether a tile lies wholly inside one clip. */
export const isSolid = ({ rows, clips }: Contents): boolean =>
  clips.some(({ start, end }) => start <= 0 && end >= rows);

const ALL_STEPS = { data: Float32Array.of(1), shape: [1, 1] };

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

/** The graph for a stretch of clips laid end to end. Layers tell it what they need of that layout as they are added. */
export class Tile {
  readonly graph = new Graph();
  readonly input: Signal;
  /** Rows between two clips, so that no layer reads across. */
  gap = 0;
  /** Tiles and clips begin at multiples of this. */
  alignment = 1;
  readonly #feeds = new Map<Value, (contents: Contents) => Feeds[string]>();
  readonly #masks = new Map<number, Value>();

  /** With `fixed`, the shapes of its inputs depend only on its size. */
  constructor(
    channels: number,
    private readonly fixed: boolean,
  ) {
    const value = this.graph.input('float32', ['rows', channels]);
    this.input = { value, channels, stride: 1, before: 0, after: 0, zeroed: true };
  }

  need(gap: number, alignment: number): void {
    this.gap = Math.max(this.gap, gap);
    this.alignment *= alignment / gcd(this.alignment, alignment);
  }

  /** Picks rows of `x`, by indices that are worked out for each tile. */
  gather(x: Value, indices: (contents: Contents) => Int32Array): Value {
    const input = this.graph.input('int32', [`indices_${this.#feeds.size}`]);
    this.#feeds.set(input, (contents) => {
      const data = indices(contents);
      return { data, shape: [data.length] };
    });
    return this.graph.op('Gather', [x, input]);
  }

  /** Zeroes `x` between the clips, which is the padding that each clip would get alone. */
  zero(x: Signal): Signal {
    if (x.zeroed) return x;
    return { ...x, value: this.graph.op('Mul', [x.value, this.mask(x.stride)]), zeroed: true };
  }

  /** A column of ones within the clips and zeros between them, or a single one if there are no zeros. */
  mask(stride: number): Value {
    if (!this.#masks.has(stride)) {
      const input = this.graph.input('float32', [`steps_${stride}`, 1]);
      this.#masks.set(stride, input);
      this.#feeds.set(input, ({ rows, clips }) => {
        // Multiplying by a single number is twice as fast as by a column.
        if (!this.fixed && isSolid({ rows, clips })) return ALL_STEPS;
        const data = new Float32Array(rows / stride);
        for (const { start, end } of clips) data.fill(1, Math.max(start / stride, 0), Math.ceil(end / stride));
        return { data, shape: [data.length, 1] };
      });
    }
    return this.#masks.get(stride)!;
  }

  /** The model for solid tiles, which need no zeroing. Nothing if it would be no different. */
  solidModel(): Model | undefined {
    const { model } = this.graph;
    const masks = new Set(this.#masks.values());
    const zeroings = model.nodes.filter(({ op, inputs }) => op === 'Mul' && masks.has(inputs[1]!));
    const unzeroed = new Map(zeroings.map(({ inputs, outputs }) => [outputs[0]!, inputs[0]!]));
    const nodes = model.nodes
      .filter((node) => !zeroings.includes(node))
      .map((node) => ({ ...node, inputs: node.inputs.map((name) => unzeroed.get(name) ?? name) }));
    return zeroings.length > 0 ? { ...model, nodes } : undefined;
  }

  feeds(data: Float32Array, contents: Contents): Feeds {
    const feeds: Feeds = { [this.input.value]: { data, shape: [contents.rows, this.input.channels] } };
    for (const [name, make] of this.#feeds) feeds[name] = make(contents);
    return feeds;
  }
}
