import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { OptionError } from '../../src/core/errors.js';
import { type Layout, SOURCE_LAYOUT } from '../../src/core/layout.js';
import mel from '../../src/stages/mel.js';
import resample from '../../src/stages/resample.js';
import { assertRejected, runStage } from './support.js';

const DECODED: Layout = { audio: 'decoded', columns: {} };

describe('the resample stage', () => {
  it('needs decoded audio and fixes the rate', () => {
    assert.throws(() => resample.plan({ rate: 24000, method: 'hann' }, SOURCE_LAYOUT), /decode/);
    assert.equal(resample.plan({ rate: 24000, method: 'hann' }, DECODED).rate, 24000);
  });

  it('leaves audio at the right rate as it is', async () => {
    const audio = { samples: Float32Array.of(1, 2, 3), rate: 24000 };
    assert.equal((await runStage(resample, { rate: 24000 }, { audio })).audio, audio);
  });

  it('keeps a tone through rates with no common factor, in little memory', async () => {
    const tone = (rate: number) =>
      Float32Array.from({ length: rate }, (_, i) => Math.sin((2 * Math.PI * 440 * i) / rate));
    const expected = tone(24000).subarray(100, -100);
    const before = process.memoryUsage.rss();
    for (let rate = 44101; rate < 44125; rate += 2) {
      const { audio } = await runStage(resample, { rate: 24000 }, { audio: { samples: tone(rate), rate } });
      assert.equal(audio!.samples.length, 24000);
      assert(expected.every((sample, i) => Math.abs(sample - audio!.samples[100 + i]!) < 2e-3));
    }
    assert(process.memoryUsage.rss() - before < 150e6);
  });

  it('refuses a filter past the limit', () => {
    const audio = { samples: new Float32Array(9), rate: 383_999 };
    return assertRejected(runStage(resample, { rate: 16_000, method: 'kaiser_best' }, { audio }), 'too_large');
  });

  it('refuses a result past the limits', () => {
    const audio = { samples: new Float32Array(1e6), rate: 1000 };
    return assertRejected(runStage(resample, { rate: 768_000 }, { audio }), 'too_large');
  });
});

describe('the mel stage', () => {
  const plan = (options: object, rate?: number) => mel.plan(mel.options.parse(options), { ...DECODED, rate });

  it('adds its column, and needs one rate for all clips', () => {
    assert.deepEqual(plan({}, 22050).columns, { mel: { dtype: 'float32', rank: 2 } });
    assert.throws(() => plan({}), /resample/);
  });

  it('names the option that does not fit the others', () => {
    for (const options of [{ window: 1025 }, { fmax: 11026 }, { fmin: 8000 }, { bands: 1000 }]) {
      const atOption = (error: unknown) => error instanceof OptionError && error.path[0] === Object.keys(options)[0];
      assert.throws(() => plan(options, 22050), atOption);
    }
  });

  it('refuses a result past the limits', () => {
    const audio = { samples: new Float32Array(1e7), rate: 22050 };
    return assertRejected(runStage(mel, { hop: 1 }, { audio }), 'too_large');
  });
});
