import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { loudRange } from '../../src/audio/level.js';
import { sampleKernels } from '../../src/audio/sample-simd.js';
import { bandSum, logMel, slaneyFilterbank } from '../../src/audio/spectra/mel.js';
import { FRONT_ENDS } from '../../src/audio/spectra/speaker-features.js';
import { createStft, hannWindow } from '../../src/audio/spectra/stft.js';
import { seeded } from '../../src/core/random.js';
import { assertClose } from './support.js';

const noise = (length: number, random = seeded(length)) => Float32Array.from({ length }, () => random() - 0.5);

test('the SIMD spectrogram is the plain one, at every size and across its pieces', async () => {
  for (const fftSize of [16, 32, 64, 512, 2048, 16384]) {
    const options = { rate: 16000, fftSize, window: fftSize - 3, hop: fftSize / 4 + 1, bands: 3, fmin: 0, fmax: 8000 };
    const [spectrogram, filterbank] = [await logMel(options), slaneyFilterbank(options)];
    const stft = createStft(hannWindow(options.window, fftSize), options.hop, fftSize / 2);
    for (const samples of [
      noise(fftSize > 512 ? fftSize : 128 * options.hop),
      noise(1),
      noise(7),
      new Float32Array(9),
    ]) {
      const expected = Array.from({ length: stft.frames(samples.length) }, (_, frame) => {
        const magnitudes = stft.power(samples, frame).map(Math.sqrt);
        return filterbank.map((band) => Math.log(Math.max(bandSum(band, magnitudes), 1e-5)));
      });
      assertClose(spectrogram(samples).data, expected.flat(), 2e-6);
    }
  }
});

test('trimming keeps the frames that overlap a sound, whatever the frame and hop', () => {
  const sizes = fc.record({
    before: fc.nat(900),
    after: fc.nat(900),
    hop: fc.integer({ min: 1, max: 99 }),
    extra: fc.integer({ min: 100, max: 300 }),
  });
  const property = fc.property(sizes, ({ before, after, hop, extra }) => {
    const [frame, length] = [2 * hop + extra, before + 50 + after];
    const samples = new Float32Array(length).fill(0.5, before, before + 50);
    const half = Math.floor(frame / 2);
    const first = Math.max(0, Math.floor((before + half - frame) / hop) + 1);
    const last = Math.min(Math.floor((before + 49 + half) / hop), Math.floor((length + 2 * half - frame) / hop));
    assert.deepEqual(loudRange(samples, { topDb: 60, frame, hop }), [first * hop, Math.min(length, (last + 1) * hop)]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('the SIMD passes give exactly what plain loops do, at any length and offset', async () => {
  const { fromPcm16, peakOf, rescale } = await sampleKernels();
  const lengths = fc.oneof(fc.integer({ min: 1, max: 20 }), fc.integer({ min: 4090, max: 8200 }));
  const property = fc.property(lengths, fc.nat(3), fc.integer({ min: 2, max: 2 ** 15 }), (length, offset, loudest) => {
    const random = seeded(loudest);
    const integers = Int16Array.from({ length }, () => Math.floor((2 * random() - 1) * loudest) || -1);
    const samples = new Float32Array(offset + length + 1).fill(9).subarray(offset, -1);
    fromPcm16(Buffer.concat([Buffer.alloc(offset), Buffer.from(integers.buffer)]).subarray(offset), samples);
    const plain = Float32Array.from(integers, (integer) => integer / 2 ** 15);
    assert.deepEqual(samples, plain);
    const peak = Math.max(...plain.map(Math.abs));
    assert.equal(peakOf(samples), peak);
    rescale(samples, peak, 0.9999);
    assert.deepEqual(
      samples,
      plain.map((sample) => Math.fround(sample / peak) * Math.fround(0.9999)),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('the front ends give finite features of a bounded size for any clip, and padding changes nothing', () => {
  const [wespeaker, deepspeaker] = [FRONT_ENDS.wespeaker(), FRONT_ENDS.deepspeaker()];
  for (const [samples, frames] of [
    [noise(1), 48],
    [new Float32Array(999).fill(0.5), 48],
    [noise(40 * 8000), 2998],
  ] as const) {
    const [wide, deep] = [wespeaker({ samples, rate: 8000 }), deepspeaker({ samples, rate: 8000 })];
    assert.deepEqual([wide.data.length, deep.data.length], [frames * 80, 160 * 64]);
    assert([...wide.data, ...deep.data].every(Number.isFinite));
  }
  const padded = new Float32Array(12_000);
  padded.set(noise(9000), 500);
  assert.deepEqual(wespeaker({ samples: padded, rate: 16000 }), wespeaker({ samples: noise(9000), rate: 16000 }));
});
