import type { Matrix } from '../../core/clip.js';
import { Rejection } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { createStft, hannWindow, type Stft } from './stft.js';

/** One band of a filterbank: its weights for the bins from `start` on. */
export interface Band {
  start: number;
  weights: Float64Array;
}

export interface FilterbankOptions {
  rate: number;
  fftSize: number;
  bands: number;
  fmin: number;
  fmax: number;
}

export interface MelOptions extends FilterbankOptions {
  window: number;
  hop: number;
}

const FLOOR = 1e-5;

// Slaney's scale is linear up to 1 kHz, which is mel 15, and logarithmic above.
const LOG_STEP = Math.log(6.4) / 27;
const toMel = (hz: number) => (hz < 1000 ? (hz * 15) / 1000 : 15 + Math.log(hz / 1000) / LOG_STEP);
const toHz = (mel: number) => (mel < 15 ? (mel * 1000) / 15 : 1000 * Math.exp((mel - 15) * LOG_STEP));

/** Triangles of equal area on Slaney's mel scale, as `librosa.filters.mel` makes them by default. */
export function slaneyFilterbank({ rate, fftSize, bands, fmin, fmax }: FilterbankOptions): Band[] {
  const edge = (index: number) => toHz(toMel(fmin) + ((toMel(fmax) - toMel(fmin)) * index) / (bands + 1));
  const binHz = rate / fftSize;
  return Array.from({ length: bands }, (_, band) => {
    const [low, centre, high] = [edge(band), edge(band + 1), edge(band + 2)];
    const start = Math.floor(low / binHz) + 1;
    const end = Math.min(Math.ceil(high / binHz), fftSize / 2 + 1);
    const weights = Float64Array.from({ length: end - start }, (_, i) => {
      const hz = (start + i) * binHz;
      return (Math.min((hz - low) / (centre - low), (high - hz) / (high - centre)) * 2) / (high - low);
    });
    return { start, weights };
  });
}

/** The weighted sum of a spectrum's bins in one band. */
export function bandSum({ start, weights }: Band, spectrum: Float64Array): number {
  let sum = 0;
  for (let i = 0; i < weights.length; i++) sum += weights[i]! * spectrum[start + i]!;
  return sum;
}

/** For any even size. */
function plainLogMel(stft: Stft, filterbank: Band[]): (samples: Float32Array, output: Float32Array) => void {
  const bands = filterbank.length;
  const binsUsed = Math.max(...filterbank.map(({ start, weights }) => start + weights.length));
  return (samples, output) => {
    for (let frame = 0; frame * bands < output.length; frame++) {
      const spectrum = stft.power(samples, frame);
      for (let bin = 0; bin < binsUsed; bin++) spectrum[bin] = Math.sqrt(spectrum[bin]!);
      for (let band = 0; band < bands; band++) {
        output[frame * bands + band] = Math.log(Math.max(bandSum(filterbank[band]!, spectrum), FLOOR));
      }
    }
  };
}

/** Plans Tacotron 2's log-mel spectrogram. The returned function gives [frames][bands] for at least one sample. */
export async function logMel(options: MelOptions): Promise<(samples: Float32Array) => Matrix> {
  const { fftSize, hop, bands } = options;
  const window = hannWindow(options.window, fftSize);
  const stft = createStft(window, hop, fftSize / 2);
  const filterbank = slaneyFilterbank(options);
  const { fitsSimd, simdLogMel } = await import('./mel-simd.js');
  const fill = fitsSimd(fftSize, hop)
    ? await simdLogMel(window, hop, filterbank, FLOOR)
    : plainLogMel(stft, filterbank);

  return (samples) => {
    const frames = stft.frames(samples.length);
    if (frames * bands > LIMITS.clipSamples) {
      throw new Rejection('too_large', `${frames} frames of ${bands} bands; the limit is ${LIMITS.clipSamples} values`);
    }
    const data = new Float32Array(frames * bands);
    fill(samples, data);
    return { data, width: bands };
  };
}
