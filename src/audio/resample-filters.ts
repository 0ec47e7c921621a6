// The filters of other libraries' resamplers, with their lengths and roundings.
import { Rejection } from '../core/errors.js';

/** Every `inputs` samples give `outputs`, each through its own phase of the filter. */
export interface Filter {
  inputs: number;
  outputs: number;
  taps: number;
  /** Per phase: the input sample under its first tap, from the start of the period. */
  starts: Int32Array;
  weights: Float32Array;
  /** For a clip of `samples`: how many outputs it has, and how many of those are filtered. The others are zero. */
  lengths(samples: number): [all: number, filtered: number];
  /** Another first phase, for the periods of which `applies` is true. */
  late?: { filter: Filter; applies(period: number): boolean };
}

const ZERO_CROSSINGS = 6;
const ROLLOFF = 0.99;
const KAISER = { zeroCrossings: 50, perCrossing: 8192, beta: 12.984585247040012, rolloff: 0.9173473712608761 };
const MAX_WEIGHTS = 2 ** 25;

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

/** torchaudio's default, without the zeros that it keeps around the window: gigabytes for an odd pair. */
function hann(from: number, to: number): Filter {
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
  const lengths: Filter['lengths'] = (samples) => {
    // torchaudio rounds the length to float32 first, which changes about one length in seventy.
    const wanted = Math.ceil(Math.fround((outputs * samples) / inputs));
    const length = Math.min(wanted, (Math.floor(samples / inputs) + 1) * outputs);
    return [length, length];
  };
  return { inputs, outputs, taps, starts, weights, lengths };
}

/** The modified Bessel function of order 0. */
function bessel(x: number): number {
  let sum = 1;
  for (let k = 1, term = 1; term > sum * Number.EPSILON; k++) {
    term *= (x * x) / (4 * k * k);
    sum += term;
  }
  return sum;
}

/** The right half of a Kaiser-windowed sinc. */
function kaiserTable(): Float64Array {
  const { zeroCrossings, perCrossing, beta, rolloff } = KAISER;
  const last = zeroCrossings * perCrossing;
  const peak = bessel(beta);
  return new Float64Array(last + 1).map((_, i) => {
    const angle = (Math.PI * rolloff * i) / perCrossing;
    return (rolloff * (i === 0 ? 1 : Math.sin(angle) / angle) * bessel(beta * Math.sqrt(1 - (i / last) ** 2))) / peak;
  });
}

/** resampy's `kaiser_best` since its version 0.3, with the length that librosa gives it. */
function kaiserBest(from: number, to: number): Filter {
  const inputs = from / gcd(from, to);
  const outputs = to / gcd(from, to);
  const ratio = to / from;
  const scale = Math.min(1, ratio);
  const table = kaiserTable();
  // resampy truncates this step, so the filter is not quite the table at the right scale.
  const step = Math.trunc(scale * KAISER.perCrossing);
  const wing = Math.floor(table.length / step);
  const taps = 2 * wing;
  if (outputs * taps > MAX_WEIGHTS) {
    throw new Rejection('too_large', `kaiser_best from ${from} to ${to} Hz needs over ${MAX_WEIGHTS} weights`);
  }

  /** Sets the taps of an output that lies `fraction` of a sample after the input under the tap `wing - 1`. */
  function fill(weights: Float32Array, fraction: number): Float32Array {
    for (const [distance, first, direction] of [
      [scale * fraction, wing - 1, -1],
      [scale - scale * fraction, wing, 1],
    ] as const) {
      const offset = Math.trunc(distance * KAISER.perCrossing);
      const share = distance * KAISER.perCrossing - offset;
      for (let i = 0, at = offset; at + step <= table.length; i++, at += step) {
        weights[first + direction * i] = scale * (table[at]! + share * (table[at + 1]! - table[at]!));
      }
    }
    return weights;
  }

  const weights = new Float32Array(outputs * taps);
  const starts = new Int32Array(outputs).map((_, phase) => {
    fill(weights.subarray(phase * taps), ((phase * inputs) % outputs) / outputs);
    return Math.floor((phase * inputs) / outputs) - wing + 1;
  });
  const lengths: Filter['lengths'] = (samples) => [Math.ceil(samples * ratio), Math.floor((samples * to) / from)];
  const filter = { inputs, outputs, taps, starts, weights, lengths };
  // resampy's clock is a float. Where it falls just short of an input sample, it starts from the one before.
  const late: Filter['late'] = {
    filter: { ...filter, starts: Int32Array.of(-wing), weights: fill(new Float32Array(taps), 1 - 2 ** -30) },
    applies: (period) => period * outputs * (1 / ratio) < period * inputs,
  };
  return { ...filter, late };
}

export const FILTERS = { hann, kaiser_best: kaiserBest };
