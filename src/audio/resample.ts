// Polyphase sinc resampling, with the filter, lengths and roundings of torchaudio.transforms.Resample's defaults.
import type { Audio } from '../core/clip.js';
import { checkLimits } from './mono.js';

const ZERO_CROSSINGS = 6;
const ROLLOFF = 0.99;
/** A dataset has a few rates, and an odd pair's filter takes megabytes. */
const FILTERS_KEPT = 8;

/** Every `inputs` samples give `outputs`, each through its own phase of the filter. */
interface Filter {
  inputs: number;
  outputs: number;
  taps: number;
  /** Per phase: the input sample under its first tap, from the start of the period. */
  starts: Int32Array;
  weights: Float32Array;
}

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

/** Keeps only the taps inside the window. torchaudio keeps the zeros around them too: gigabytes for an odd pair. */
function designFilter(from: number, to: number): Filter {
  const inputs = from / gcd(from, to);
  const outputs = to / gcd(from, to);
  const cutoff = Math.min(inputs, outputs) * ROLLOFF;
  const reach = (ZERO_CROSSINGS * inputs) / cutoff;
  const taps = Math.floor(2 * reach) + 1;
  const starts = new Int32Array(outputs);
  const weights = new Float32Array(outputs * taps);
  for (let phase = 0; phase < outputs; phase++) {
    const shift = Math.fround(-phase / outputs);
    const start = Math.ceil(-shift * inputs - reach);
    starts[phase] = start;
    for (let tap = 0; tap < taps; tap++) {
      const t = (shift + (start + tap) / inputs) * cutoff;
      if (Math.abs(t) >= ZERO_CROSSINGS) continue;
      const angle = Math.PI * t;
      const window = Math.cos(angle / ZERO_CROSSINGS / 2) ** 2;
      weights[phase * taps + tap] = (t === 0 ? 1 : Math.sin(angle) / angle) * window * (cutoff / inputs);
    }
  }
  return { inputs, outputs, taps, starts, weights };
}

const filters = new Map<string, Filter>();

function filterFor(from: number, to: number): Filter {
  const key = `${from}:${to}`;
  const filter = filters.get(key) ?? designFilter(from, to);
  filters.delete(key);
  if (filters.size === FILTERS_KEPT) filters.delete(filters.keys().next().value!);
  filters.set(key, filter);
  return filter;
}

/** The outputs in a range, one at a time, with silence beyond both ends of the input. */
function convolveEdge(filter: Filter, input: Float32Array, output: Float32Array, from: number, to: number): void {
  const { inputs, outputs, taps, starts, weights } = filter;
  for (let index = from; index < to; index++) {
    const phase = index % outputs;
    const start = ((index - phase) / outputs) * inputs + starts[phase]!;
    let sum = 0;
    for (let tap = Math.max(0, -start), end = Math.min(taps, input.length - start); tap < end; tap++) {
      sum += weights[phase * taps + tap]! * input[start + tap]!;
    }
    output[index] = sum;
  }
}

/** Four whole periods from `period` on, which share the load of each weight. */
function convolveFour(filter: Filter, input: Float32Array, output: Float32Array, period: number): void {
  const { inputs, outputs, taps, starts, weights } = filter;
  for (let phase = 0, weight = 0; phase < outputs; phase++) {
    let a = 0;
    let b = 0;
    let c = 0;
    let d = 0;
    for (let at = period * inputs + starts[phase]!, end = at + taps; at < end; at++) {
      const value = weights[weight++]!;
      a += value * input[at]!;
      b += value * input[at + inputs]!;
      c += value * input[at + 2 * inputs]!;
      d += value * input[at + 3 * inputs]!;
    }
    const index = period * outputs + phase;
    output[index] = a;
    output[index + outputs] = b;
    output[index + 2 * outputs] = c;
    output[index + 3 * outputs] = d;
  }
}

/** The audio at another rate. Audio that is at that rate already is returned as it is. */
export function resample(audio: Audio, rate: number): Audio {
  if (audio.rate === rate) return audio;
  const input = audio.samples;
  const filter = filterFor(audio.rate, rate);
  const { inputs, outputs, taps, starts } = filter;
  // torchaudio rounds the length to float32 first, which changes about one length in seventy.
  const wanted = Math.ceil(Math.fround((outputs * input.length) / inputs));
  const length = Math.min(wanted, (Math.floor(input.length / inputs) + 1) * outputs);
  checkLimits({ rate, channels: 1, length });

  const samples = new Float32Array(length);
  let period = Math.ceil(-starts[0]! / inputs);
  convolveEdge(filter, input, samples, 0, Math.min(length, period * outputs));
  const lastInside = (input.length - starts[outputs - 1]! - taps) / inputs;
  for (; period + 3 <= lastInside; period += 4) convolveFour(filter, input, samples, period);
  convolveEdge(filter, input, samples, period * outputs, length);
  return { samples, rate };
}
