// EMOVA's front end: a log-mel spectrogram that is standardised over the clip.

import { sampleKernels } from '../../audio/sample-simd.js';
import { type Band, bandSum } from '../../audio/spectra/mel.js';
import { standardise } from '../../audio/spectra/standardise.js';
import { createStft } from '../../audio/spectra/stft.js';
import type { Module } from '../layers/module.js';

export const BANDS = 128;
const FFT_SIZE = 512;
const BINS = FFT_SIZE / 2 + 1;
const WINDOW = 320;
const HOP = 160;
const PRE_EMPHASIS = 0.97;
const EPSILON = 1e-5;
const FLOOR = 2 ** -24;

/** The window and filterbank are the checkpoint's. The returned function gives [frames][bands]. */
export async function emovaFeatures(featurizer: Module): Promise<(samples: Float32Array) => Float32Array> {
  const { peakOf } = await sampleKernels();
  const window = new Float64Array(FFT_SIZE);
  window.set(featurizer.read('window', WINDOW), (FFT_SIZE - WINDOW) / 2);
  const stft = createStft(window, HOP, FFT_SIZE / 2);
  const matrix = featurizer.read('fb', 1, BANDS, BINS);
  const filterbank = Array.from({ length: BANDS }, (_, band): Band => {
    const row = matrix.subarray(band * BINS, (band + 1) * BINS);
    const start = row.findIndex(Boolean);
    return { start, weights: Float64Array.from(row.subarray(start, row.findLastIndex(Boolean) + 1)) };
  });

  return (samples) => {
    const gain = 1 / (peakOf(samples) + EPSILON);
    const emphasised = new Float32Array(samples.length);
    for (let i = 0, previous = 0; i < samples.length; previous = samples[i++]!) {
      emphasised[i] = (samples[i]! - PRE_EMPHASIS * previous) * gain;
    }
    const frames = Math.ceil(samples.length / HOP);
    const data = new Float32Array(frames * BANDS);
    for (let frame = 0; frame < frames; frame++) {
      const power = stft.power(emphasised, frame);
      for (let band = 0; band < BANDS; band++) {
        data[frame * BANDS + band] = Math.log(bandSum(filterbank[band]!, power) + FLOOR);
      }
    }
    standardise({ data, width: BANDS }, (variance) => Math.sqrt(variance) + EPSILON);
    return data;
  };
}
