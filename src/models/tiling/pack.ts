import { Graph, type Value } from '../graph/graph.js';
import type { ElementType, TensorData } from '../graph/onnx.js';
import type { Feeds } from '../graph/session.js';
import { HIDDEN } from '../layers/attention.js';
import { native, paddingAfter } from '../layers/convolution.js';
import type { Convolution } from '../layers/layers.js';
import { roundUp } from './pass.js';

/** A clip's rows. Those from `valid` on are computed, but hidden from attention. */
export interface Extent {
  rows: number;
  valid: number;
}

interface Placed extends Extent {
  /** Its place among the clips, and its first row. */
  index: number;
  start: number;
}

interface Contents {
  clips: Placed[];
  rows: number;
  longest: number;
}

type Feed = (contents: Contents) => { data: TensorData; shape: number[] };

/** One value for each row of each clip. */
function perRow<T extends Int32Array | Float32Array>(
  data: T,
  clips: Placed[],
  value: (clip: Placed, row: number) => number,
): T {
  for (const clip of clips) for (let row = 0; row < clip.rows; row++) data[clip.start + row] = value(clip, row);
  return data;
}

/**
 * The graph for some whole clips. Their rows lie end to end in [rows, channels] tensors, so that matrix products spend
 * nothing on padding. Attention and convolutions gather the rows into a layout of their own, and back.
 */
export class Pack {
  readonly graph = new Graph();
  readonly input: Value;
  readonly #feeds = new Map<string, { input: Value; make: Feed }>();

  /** Convolutions run over a multiple of `tapeRows` rows, for devices on which a new shape is costly. */
  constructor(
    private readonly channels: number,
    private readonly tapeRows: number,
  ) {
    this.input = this.graph.input('float32', ['rows', channels]);
  }

  /** An input that is worked out for each pack, and shared by all layers that ask for the same `key`. */
  feed(key: string, type: ElementType, rank: number, make: Feed): Value {
    if (!this.#feeds.has(key)) {
      const shape = Array.from({ length: rank }, (_, axis) => `${key}_${axis}`);
      this.#feeds.set(key, { input: this.graph.input(type, shape), make });
    }
    return this.#feeds.get(key)!.input;
  }

  /** Picks a row of `x` for each row of each clip. */
  pick(x: Value, key: string, index: (clip: Placed, row: number, contents: Contents) => number): Value {
    const indices = this.feed(key, 'int32', 1, (contents) => ({
      data: perRow(new Int32Array(contents.rows), contents.clips, (clip, row) => index(clip, row, contents)),
      shape: [contents.rows],
    }));
    return this.graph.op('Gather', [x, indices]);
  }

  /** To [clips, longest, channels]. Shorter clips repeat their last row. */
  spread(x: Value): Value {
    const indices = this.feed('spread', 'int32', 2, ({ clips, longest }) => ({
      data: new Int32Array(clips.length * longest).map((_, i) => {
        const { start, rows } = clips[Math.floor(i / longest)]!;
        return start + Math.min(i % longest, rows - 1);
      }),
      shape: [clips.length, longest],
    }));
    return this.graph.op('Gather', [x, indices]);
  }

  /** Undoes `spread`. */
  collect(x: Value, channels: number): Value {
    const rows = this.graph.reshape(x, [-1, channels]);
    return this.pick(rows, 'collect', ({ index }, row, { longest }) => index * longest + row);
  }

  /** To add to attention scores: [clips, 1, keys], where `leading` keys that are always seen precede the spread rows. */
  keyMask(leading = 0): Value {
    return this.feed(`mask_${leading}`, 'float32', 3, ({ clips, longest }) => {
      const keys = leading + longest;
      const data = new Float32Array(clips.length * keys).fill(HIDDEN);
      for (const { index, valid } of clips) data.fill(0, index * keys, index * keys + leading + valid);
      return { data, shape: [clips.length, 1, keys] };
    });
  }

  zeroInvalid(x: Value): Value {
    const mask = this.feed('valid', 'float32', 2, ({ clips, rows }) => ({
      data: perRow(new Float32Array(rows), clips, ({ valid }, row) => Number(row < valid)),
      shape: [rows, 1],
    }));
    return this.graph.op('Mul', [x, mask]);
  }

  /** Convolves each clip as if it were alone and padded with zeros. The stride must be 1. */
  convolve(x: Value, channels: number, layer: Convolution): Value {
    const { graph } = this;
    const gap = Math.max(layer.padding, paddingAfter(layer));
    const indices = this.feed(`tape_${gap}`, 'int32', 1, ({ clips, rows }) => {
      const data = new Int32Array(roundUp(rows + gap * (clips.length - 1), this.tapeRows)).fill(rows);
      for (const { index, start, rows } of clips) {
        for (let row = start; row < start + rows; row++) data[row + index * gap] = row;
      }
      return { data, shape: [data.length] };
    });
    // Not `Pad`, which some releases of the CUDA provider lack in our operator set.
    const withZeroRow = graph.op('Concat', [x, graph.constant(new Float32Array(channels), [1, channels])], { axis: 0 });
    const result = native(graph, { value: graph.op('Gather', [withZeroRow, indices]), channels }, layer);
    return this.pick(result, `untape_${gap}`, ({ index, start }, row) => start + index * gap + row);
  }

  feeds(data: Float32Array, extents: Extent[]): Feeds {
    let rows = 0;
    const clips = extents.map((extent, index) => {
      rows += extent.rows;
      return { ...extent, index, start: rows - extent.rows };
    });
    const contents = { clips, rows, longest: Math.max(...extents.map((extent) => extent.rows)) };
    const feeds: Feeds = { [this.input]: { data, shape: [rows, this.channels] } };
    for (const { input, make } of this.#feeds.values()) feeds[input] = make(contents);
    return feeds;
  }
}
