// What speaker embedding models take in place of samples.
import type { Audio, Matrix } from '../../core/clip.js';
import { Rejection } from '../../core/errors.js';
import { resample } from '../resample.js';
import { powerSpectrum } from './fft.js';
import { KALDI_RATE, kaldiFbank } from './kaldi.js';
import { type Band, bandSum } from './mel.js';

export type FrontEnd = (audio: Audio) => Matrix;

/** A voice is known well before this, and a model's memory grows with the length. */
const MOST_SECONDS = 30;
/** The models halve the frames several times and then take their deviation. */
const FEWEST_SAMPLES = KALDI_RATE / 2;

const middle = (length: number, most: number) => Math.max(0, Math.floor((length - most) / 2));

function rangeAbove(samples: Float32Array, level: number): [first: number, last: number] {
  const above = (sample: number) => Math.abs(sample) > level;
  return [samples.findIndex(above), samples.findLastIndex(above)];
}

/** WeSpeaker's [frames][80]: Kaldi's filterbank at 16 kHz, less each band's mean. */
function weSpeaker(): FrontEnd {
  const fbank = kaldiFbank('hamming');
  return ({ samples, rate }) => {
    // Padding would lie far below any recorded silence, and pull the means down.
    const [first, last] = rangeAbove(samples, 0);
    if (first < 0) throw new Rejection('silent_audio', `all ${samples.length} samples are zero`);
    const start = first + middle(last + 1 - first, MOST_SECONDS * rate);
    const heard = resample(
      { samples: samples.subarray(start, Math.min(last + 1, start + MOST_SECONDS * rate)), rate },
      KALDI_RATE,
    ).samples;
    const repeated = () => Float32Array.from({ length: FEWEST_SAMPLES }, (_, i) => heard[i % heard.length]!);
    const { data, width } = fbank(heard.length < FEWEST_SAMPLES ? repeated() : heard);
    for (let band = 0; band < width; band++) {
      let sum = 0;
      for (let i = band; i < data.length; i += width) sum += data[i]!;
      for (let i = band; i < data.length; i += width) data[i]! -= (sum * width) / data.length;
    }
    return { data, width };
  };
}

const DEEP = { frames: 160, bands: 64, fftSize: 1024 };

/** python_speech_features' triangles on HTK's mel scale, whose corners fall on bins. */
function binnedFilterbank(rate: number): Band[] {
  const top = Math.log1p(rate / 2 / 700);
  const corner = (i: number) =>
    Math.floor(((DEEP.fftSize + 1) * 700 * Math.expm1((top * i) / (DEEP.bands + 1))) / rate);
  return Array.from({ length: DEEP.bands }, (_, band) => {
    const [start, centre, end] = [corner(band), corner(band + 1), corner(band + 2)];
    const height = (bin: number) => (bin < centre ? (bin - start) / (centre - start) : (end - bin) / (end - centre));
    return { start, weights: Float64Array.from({ length: end - start }, (_, i) => height(start + i) / DEEP.fftSize) };
  });
}

/** From the first to the last sample in the loudest twentieth, or everything if there are not two such. */
function voiced(samples: Float32Array): Float32Array {
  // No sample lies between this one and numpy's interpolated percentile.
  const level = samples.map(Math.abs).sort()[Math.floor(0.95 * (samples.length - 1))]!;
  const [first, last] = rangeAbove(samples, level);
  return first < last ? samples.subarray(first, last) : samples;
}

/** Deep Speaker's [160][64] at the clip's own rate: band energies, standardised in each frame, from the middle. */
function deepSpeaker(): FrontEnd {
  const transform = powerSpectrum(DEEP.fftSize);
  const windowed = new Float64Array(DEEP.fftSize);
  const power = new Float64Array(DEEP.fftSize / 2 + 1);
  return ({ samples: all, rate }) => {
    const samples = voiced(all);
    const filterbank = binnedFilterbank(rate);
    const [length, hop] = [Math.round(0.025 * rate), Math.round(0.01 * rate)];
    const frames = 1 + Math.max(0, Math.ceil((samples.length - length) / hop));
    const data = new Float32Array(DEEP.frames * DEEP.bands);
    for (let frame = 0; frame < Math.min(frames, DEEP.frames); frame++) {
      const start = (middle(frames, DEEP.frames) + frame) * hop;
      windowed.fill(0);
      for (let i = 0; i < Math.min(length, DEEP.fftSize, samples.length - start); i++) {
        windowed[i] = samples[start + i]! - 0.97 * (samples[start + i - 1] ?? 0);
      }
      transform(windowed, power);
      const energies = filterbank.map((band) => bandSum(band, power) || Number.EPSILON);
      const mean = energies.reduce((sum, x) => sum + x) / DEEP.bands;
      const deviation = Math.sqrt(energies.reduce((sum, x) => sum + (x - mean) ** 2, 0) / DEEP.bands);
      data.set(
        energies.map((x) => (x - mean) / Math.max(deviation, 1e-12)),
        frame * DEEP.bands,
      );
    }
    return { data, width: DEEP.bands };
  };
}

export const FRONT_ENDS = { wespeaker: weSpeaker, deepspeaker: deepSpeaker };
