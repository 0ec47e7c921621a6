import type { Matrix } from '../../core/clip.js';
import { powerSpectrum } from './fft.js';
import { type Band, bandSum } from './mel.js';

export const KALDI_RATE = 16_000;
/** 25 ms every 10 ms. */
const KALDI_FRAME = 400;
const HOP = 160;
const FFT_SIZE = 512;
const LOWEST_HZ = 20;
const PRE_EMPHASIS = 0.97;
/** Kaldi reads samples as 16-bit integers. */
const SCALE = 2 ** 15;
const FLOOR = 2 ** -23;

const WINDOWS = {
  povey: (cosine: number) => (0.5 - 0.5 * cosine) ** 0.85,
  hamming: (cosine: number) => 0.54 - 0.46 * cosine,
};

/** Triangles of height 1 whose sides are straight on HTK's mel scale. */
function kaldiFilterbank(bands: number): Band[] {
  const toMel = (hz: number) => Math.log1p(hz / 700);
  const step = (toMel(KALDI_RATE / 2) - toMel(LOWEST_HZ)) / (bands + 1);
  return Array.from({ length: bands }, (_, band) => {
    const centre = toMel(LOWEST_HZ) + (band + 1) * step;
    const heights = Float64Array.from(
      { length: FFT_SIZE / 2 },
      (_, bin) => 1 - Math.abs(toMel((bin * KALDI_RATE) / FFT_SIZE) - centre) / step,
    );
    return { start: heights.findIndex((height) => height > 0), weights: heights.filter((height) => height > 0) };
  });
}

/**
 * Plans the log filterbank of `torchaudio.compliance.kaldi.fbank` without dither, for 16 kHz audio in [-1, 1]. The
 * returned function gives [frames][bands]. Only whole frames count, so there are none below `KALDI_FRAME` samples.
 */
export function kaldiFbank(window: keyof typeof WINDOWS, bands = 80): (samples: Float32Array) => Matrix {
  const taper = Float64Array.from(
    { length: KALDI_FRAME },
    (_, i) => SCALE * WINDOWS[window](Math.cos((2 * Math.PI * i) / (KALDI_FRAME - 1))),
  );
  const filterbank = kaldiFilterbank(bands);
  const transform = powerSpectrum(FFT_SIZE);
  const windowed = new Float64Array(FFT_SIZE);
  const power = new Float64Array(FFT_SIZE / 2 + 1);

  return (samples) => {
    const frames = Math.max(0, 1 + Math.floor((samples.length - KALDI_FRAME) / HOP));
    const data = new Float32Array(frames * bands);
    for (let frame = 0, start = 0; frame < frames; frame++, start += HOP) {
      let sum = 0;
      for (let i = 0; i < KALDI_FRAME; i++) sum += samples[start + i]!;
      const offset = ((1 - PRE_EMPHASIS) * sum) / KALDI_FRAME;
      for (let i = 0, previous = samples[start]!; i < KALDI_FRAME; i++) {
        const sample = samples[start + i]!;
        windowed[i] = (sample - PRE_EMPHASIS * previous - offset) * taper[i]!;
        previous = sample;
      }
      transform(windowed.fill(0, KALDI_FRAME), power);
      for (let band = 0; band < bands; band++) {
        data[frame * bands + band] = Math.log(Math.max(bandSum(filterbank[band]!, power), FLOOR));
      }
    }
    return { data, width: bands };
  };
}
