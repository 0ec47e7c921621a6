import { powerSpectrum } from './fft.js';

/** A periodic Hann window of `length` samples, centred in `size`. */
export function hannWindow(length: number, size = length): Float64Array {
  const window = new Float64Array(size);
  const start = Math.floor((size - length) / 2);
  for (let i = 0; i < length; i++) window[start + i] = 0.5 - 0.5 * Math.cos((2 * Math.PI * i) / length);
  return window;
}

/** The index that `index` mirrors, as often as it takes, in a signal of `length` samples. */
export function reflect(index: number, length: number): number {
  const period = Math.max(1, 2 * (length - 1));
  const folded = Math.abs(index) % period;
  return folded < length ? folded : period - folded;
}

export interface Stft {
  frames(sampleCount: number): number;
  /** The squared magnitudes of one frame's bins. The next call overwrites them. */
  power(samples: Float32Array, frame: number): Float64Array;
}

/**
 * A short-time Fourier transform as wide as `window`, over the signal with `padding` samples mirrored at each end.
 * It yields a frame at a time, so a long recording's spectrogram is never held whole.
 */
export function createStft(window: Float64Array, hop: number, padding: number): Stft {
  const size = window.length;
  const transform = powerSpectrum(size);
  const windowed = new Float64Array(size);
  const power = new Float64Array(size / 2 + 1);
  return {
    frames: (sampleCount) => Math.max(0, 1 + Math.floor((sampleCount + 2 * padding - size) / hop)),
    power(samples, frame) {
      const start = frame * hop - padding;
      if (start >= 0 && start + size <= samples.length) {
        for (let i = 0; i < size; i++) windowed[i] = samples[start + i]! * window[i]!;
      } else {
        for (let i = 0; i < size; i++) windowed[i] = samples[reflect(start + i, samples.length)]! * window[i]!;
      }
      transform(windowed, power);
      return power;
    },
  };
}
