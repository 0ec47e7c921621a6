import type { Matrix } from '../../core/clip.js';
import { UsageError } from '../../core/errors.js';

/** A clip with one of its transcripts. */
export interface Tacotron2Item {
  speaker: string;
  /** The name of its file, less `.npz`. */
  name: string;
  /** [frames][bands] */
  mel: Matrix;
  tokens: Int32Array;
  text: string;
  /** The speaker's mean embedding. */
  embed: Float32Array;
}

export interface Tacotron2Collation {
  /** The frames of a batch are padded to a multiple of this. By default 2. */
  framesPerStep?: number;
  /** The mel values that become -1 and 1. By default nothing is scaled. */
  melStats?: [min: number, max: number];
  /** What mels are padded with, before they are scaled. By default silence, ln(1e-5). */
  melPadding?: number;
}

/** In row-major order. */
interface Tensor<Data> {
  data: Data;
  shape: number[];
}

/** Items in order of their token count, the longest first. */
export interface Tacotron2Batch {
  /** [items, tokens], padded with 0. */
  tokens: Tensor<Int32Array>;
  tokenLengths: Int32Array;
  texts: string[];
  speakers: string[];
  /** [items, melMaxLength, bands] */
  mels: Tensor<Float32Array>;
  melLengths: Int32Array;
  melMaxLength: number;
  /** The frames added behind the longest mel. */
  melPad: number;
  /** [items, melMaxLength]: 1 from an item's last frame on. */
  gates: Tensor<Float32Array>;
  /** [items, width] */
  embeds: Tensor<Float32Array>;
}

const SILENCE = Math.log(1e-5);

export function needCount(name: string, value: number): void {
  if (!Number.isInteger(value) || value < 1)
    throw new UsageError(`${name} must be a whole number from 1, not ${value}`);
}

function sharedWidth(what: string, widths: number[]): number {
  const distinct = [...new Set(widths)];
  if (distinct.length > 1) throw new UsageError(`The ${what} of a batch differ in width: ${distinct.join(' and ')}`);
  return distinct[0]!;
}

export function collateTacotron2(given: Tacotron2Item[], collation: Tacotron2Collation = {}): Tacotron2Batch {
  const { framesPerStep = 2, melStats, melPadding = SILENCE } = collation;
  needCount('framesPerStep', framesPerStep);
  if (given.length === 0) throw new UsageError('A batch needs at least one item');
  if (melStats && !(melStats[0] < melStats[1])) throw new UsageError('melStats must be [min, max], with min below max');

  const items = given.toSorted((a, b) => b.tokens.length - a.tokens.length);
  const bands = sharedWidth(
    'mels',
    items.map(({ mel }) => mel.width),
  );
  const width = sharedWidth(
    'embeddings',
    items.map(({ embed }) => embed.length),
  );
  const melLengths = Int32Array.from(items, ({ mel }) => mel.data.length / bands);
  const longest = melLengths.reduce((most, length) => Math.max(most, length));
  const frames = Math.ceil(longest / framesPerStep) * framesPerStep;
  const [size, steps] = [items.length, items[0]!.tokens.length];

  const tokens = new Int32Array(size * steps);
  const mels = new Float32Array(size * frames * bands).fill(melPadding);
  const gates = new Float32Array(size * frames);
  const embeds = new Float32Array(size * width);
  for (const [i, item] of items.entries()) {
    tokens.set(item.tokens, i * steps);
    mels.set(item.mel.data, i * frames * bands);
    gates.fill(1, i * frames + melLengths[i]! - 1, (i + 1) * frames);
    embeds.set(item.embed, i * width);
  }
  if (melStats) {
    const [min, max] = melStats;
    for (let i = 0; i < mels.length; i++) mels[i] = (2 * (mels[i]! - min)) / (max - min) - 1;
  }
  return {
    tokens: { data: tokens, shape: [size, steps] },
    tokenLengths: Int32Array.from(items, (item) => item.tokens.length),
    texts: items.map(({ text }) => text),
    speakers: items.map(({ speaker }) => speaker),
    mels: { data: mels, shape: [size, frames, bands] },
    melLengths,
    melMaxLength: frames,
    melPad: frames - longest,
    gates: { data: gates, shape: [size, frames] },
    embeds: { data: embeds, shape: [size, width] },
  };
}
