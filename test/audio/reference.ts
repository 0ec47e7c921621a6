// Compares the stages with the values that test/fixtures/audio/reference.py recorded.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { Matrix } from '../../src/core/clip.js';
import mel from '../../src/stages/mel.js';
import resample from '../../src/stages/resample.js';
import { decoded, runStage } from './support.js';

interface Expected {
  length: number;
  offset: number;
  stride: number;
}

interface Cases {
  decode: (Expected & { file: string; rate: number; channel?: number; sha256?: string })[];
  resample: (Expected & { from: number; to: number; input: number; method?: 'kaiser_best' })[];
  mel: (Expected & { file: string; options: { bands?: number } })[];
}

export interface Comparison {
  name: string;
  run(): Promise<void>;
}

/** The same samples as `noise` in reference.py. */
function noise(length: number): Float32Array {
  return Float32Array.from({ length }, (_, i) => ((((i + 1) % 65521) ** 2 * 31) % 65521) / 32768 - 1);
}

export function comparisons(folder: string): Record<keyof Cases, Comparison[]> {
  const read = (name: string) => readFileSync(`${folder}/${name}`);
  const cases: Cases = JSON.parse(read('reference.json').toString());
  const values = read('reference.f32');

  const assertClose = (actual: ArrayLike<number>, { length, offset, stride }: Expected, tolerance: number) => {
    assert.equal(actual.length, length);
    let worst = 0;
    for (let i = 0; i < length; i += stride) {
      worst = Math.max(worst, Math.abs(actual[i]! - values.readFloatLE(4 * (offset + i / stride))));
    }
    assert(worst <= tolerance, `differs by ${worst}`);
  };

  return {
    decode: cases.decode.map((expected) => ({
      name: expected.channel === undefined ? expected.file : `channel ${expected.channel} of ${expected.file}`,
      async run() {
        const { samples, rate } = await decoded(read(expected.file), expected.channel);
        assert.deepEqual([rate, samples.length], [expected.rate, expected.length]);
        assert.equal(samples.buffer.byteLength, samples.byteLength);
        if (!expected.sha256) return assertClose(samples, expected, 1e-4);
        const withoutNegativeZero = samples.map((sample) => sample + 0);
        assert.equal(createHash('sha256').update(withoutNegativeZero).digest('hex'), expected.sha256);
      },
    })),
    resample: cases.resample.map((expected) => ({
      name: `${expected.input} samples from ${expected.from} to ${expected.to} Hz${expected.method ? ` by ${expected.method}` : ''}`,
      async run() {
        const input = { samples: noise(expected.input), rate: expected.from };
        const { audio } = await runStage(resample, { rate: expected.to, method: expected.method }, { audio: input });
        assert.equal(audio!.rate, expected.to);
        // resampy sums in float32.
        assertClose(audio!.samples, expected, expected.method ? 2e-6 : 1e-6);
      },
    })),
    mel: cases.mel.map((expected) => ({
      name: `${expected.file} with ${JSON.stringify(expected.options)}`,
      async run() {
        const { columns } = await runStage(mel, expected.options, { audio: await decoded(read(expected.file)) });
        const { data, width } = columns.mel as Matrix;
        assert.equal(width, expected.options.bands ?? 80);
        assertClose(data, expected, 1e-3);
      },
    })),
  };
}
