import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import type { Helpers } from '../../src/core/stage.js';
import { byCodebook } from '../../src/models/codec.js';
import { readMimiConfig } from '../../src/models/mimi/config.js';
import hostedMimi from '../../src/models/mimi/hosted.js';
import { readSnacConfig } from '../../src/models/snac/config.js';
import hostedSnac from '../../src/models/snac/hosted.js';
import { countParts, type Excerpts, type FrameEncoder, inParts } from '../../src/models/tiling/parts.js';
import { seededSnac } from '../support/snac.js';
import { CPU, clipOf, TINY } from './parity.js';

const HOUR = 3600 * 24_000;

test('every frame comes from a part that holds its margins, whichever helpers fail', async () => {
  const reach = { frame: 4, before: 12, after: 8 };
  // Each frame gives its place in the recording, and the sum of the samples within reach.
  const encode: FrameEncoder = async ({ clips, offset }) =>
    clips.map((clip) =>
      new Float32Array(2 * Math.ceil(clip.length / 4)).map((_, i) => {
        const start = 4 * Math.floor(i / 2);
        return i % 2 ? offset + start : clip.subarray(Math.max(0, start - 12), start + 12).reduce((a, b) => a + b);
      }),
    );
  const property = fc.asyncProperty(
    fc.integer({ min: 13, max: 400 }),
    fc.integer({ min: 1, max: 9 }),
    fc.nat(4),
    fc.array(fc.boolean()),
    async (length, count, idle, failures) => {
      const clip = clipOf({ length });
      const helpers: Helpers = {
        idle: () => idle,
        run: async (part, transfer) =>
          failures.pop() ? undefined : encode(structuredClone(part as Excerpts, { transfer })),
      };
      assert.deepEqual(
        [await inParts(clip, count, reach, encode, helpers)],
        await encode({ clips: [clip], offset: 0 }),
      );
    },
  );
  await fc.assert(property, { seed: 1 });
});

test('a clip is cut for idle workers and to bound its copies, but never into parts that are mostly margin', () => {
  const mimi = { frame: 1920, before: 80 * 24_000, after: 0 };
  const counts = (samples: number, reach = mimi) => [1, 2, 64].map((workers) => countParts(samples, reach, workers));
  assert.deepEqual(counts(30 * 24_000), [1, 1, 1]);
  assert.deepEqual(counts(HOUR / 6), [1, 2, 7]);
  assert.deepEqual(counts(4 * HOUR), [8, 8, 64]);
  assert.deepEqual(counts(HOUR, { ...mimi, before: Infinity }), [1, 1, 1]);
});

test('Mimi and SNAC give the same codes in parts as whole', async () => {
  const folder = seededSnac();
  const config = await readMimiConfig(join(TINY, 'config.json'));
  const codecs = [
    await hostedMimi({ config, path: join(TINY, 'model.safetensors'), codebooks: 8, window: 30, device: CPU }),
    await hostedSnac({
      config: await readSnacConfig(join(folder, 'config.json')),
      path: join(folder, 'model.safetensors'),
      device: CPU,
    }),
  ];
  const clip = clipOf({ length: 200_001 });
  for (const encode of codecs) {
    const [whole] = await encode({ clips: [clip], offset: 0 });
    const parts = await inParts(clip, 4, encode.reach, encode);
    assert.deepEqual(byCodebook(parts, encode.rates), byCodebook(whole!, encode.rates));
  }
});
