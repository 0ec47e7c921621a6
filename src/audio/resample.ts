// Polyphase sinc resampling.
import type { Audio } from '../core/clip.js';
import { checkLimits } from './codecs/mono.js';
import { FILTERS, type Filter } from './resample-filters.js';

export type ResampleMethod = keyof typeof FILTERS;

/** A dataset has a few rates, and an odd pair's filter takes megabytes. */
const FILTERS_KEPT = 8;

const filters = new Map<string, Filter>();

function filterFor(method: ResampleMethod, from: number, to: number): Filter {
  const key = `${method}:${from}:${to}`;
  const filter = filters.get(key) ?? FILTERS[method](from, to);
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
export function resample(audio: Audio, rate: number, method: ResampleMethod = 'hann'): Audio {
  if (audio.rate === rate) return audio;
  const input = audio.samples;
  const filter = filterFor(method, audio.rate, rate);
  const { inputs, outputs, taps, starts, late } = filter;
  const [length, filtered] = filter.lengths(input.length);
  checkLimits({ rate, channels: 1, length });

  const samples = new Float32Array(length);
  let period = Math.ceil(-starts[0]! / inputs);
  convolveEdge(filter, input, samples, 0, Math.min(length, period * outputs));
  const lastInside = (input.length - starts[outputs - 1]! - taps) / inputs;
  for (; period + 3 <= lastInside; period += 4) convolveFour(filter, input, samples, period);
  convolveEdge(filter, input, samples, period * outputs, length);
  for (let first = 0; late && first < length; first += outputs) {
    if (late.applies(first / outputs)) convolveEdge(late.filter, input, samples, first, first + 1);
  }
  return { samples: samples.fill(0, filtered), rate };
}
