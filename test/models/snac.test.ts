import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { RunError } from '../../src/core/errors.js';
import { withCheckpoint } from '../../src/formats/checkpoints/checkpoint.js';
import type { Compile } from '../../src/models/graph/session.js';
import { readSnacConfig } from '../../src/models/snac/config.js';
import { openSnac } from '../../src/models/snac/encoder.js';
import { gpuPlan, type SnacPlan } from '../../src/models/snac/plans.js';
import snac from '../../src/stages/snac.js';
import { SNAC, seededSnac } from '../support/snac.js';
import { assertExact, assertParity, clipOf, opened, watched } from './parity.js';

const model = seededSnac();
const stage = await opened(snac, { model });
const short = SNAC.clips.slice(0, -2);
const second = SNAC.clips.at(-2)!;

async function encoderOf(plan: SnacPlan, compile: Compile) {
  const config = await readSnacConfig(join(model, 'config.json'));
  return withCheckpoint(join(model, 'model.safetensors'), (weights) => openSnac(config, weights, plan, compile));
}

test("gives the snac package's codes, alone and in a batch", async () => {
  assert.ok(new Set(SNAC.clips.at(-1)!.codes[2]).size > 100, 'the seeded codes must vary');
  await assertParity(stage.encode, SNAC.clips, 3, true);
});

test('a row per codebook, at the rates that it announces', async () => {
  assert.deepEqual(stage.prepared.facts, { codec: { name: 'snac', codebookSize: 4096, rates: [1, 2, 4] } });
  const [result] = await stage.batch([clipOf(second)]);
  assert.deepEqual(
    result!.codes,
    second.codes.map((row) => Int16Array.from(row)),
  );
});

test("a clip's codes do not depend on its neighbours, however loud or broken", async () => {
  const batches = fc.array(fc.constantFrom(...short), { maxLength: 8 });
  await fc.assert(
    fc.asyncProperty(batches, (batch) => assertParity(stage.encode, batch, 3)),
    { seed: 1, numRuns: 10 },
  );
  const loud = clipOf({ length: 2048 }).map((sample) => sample * 2 ** 32);
  const encoded = await stage.encode([...short.flatMap((clip) => [loud, clipOf(clip)]), loud]);
  assertExact(
    encoded.filter((_, i) => i % 2 === 1),
    short,
    3,
  );
  const dropped = await stage.batch([new Float32Array(0), Float32Array.of(Number.NaN)]);
  assert.deepEqual(
    dropped.map(({ drop }) => drop?.reason),
    ['empty_audio', 'undecodable_audio'],
  );
});

test('GPU tiles have one shape, and are halved when memory runs out', async () => {
  const shapes = new Set<string>();
  const compile = watched((_, fed) => {
    shapes.add(JSON.stringify(fed));
    if (fed[0]![0]! > 70_000) throw new Error('CUDA failure 2: out of memory');
  });
  await assertParity(await encoderOf(gpuPlan(64), compile), [second, ...short], 3);
  assert.deepEqual(
    [...shapes].map((fed) => JSON.parse(fed)[0][0]),
    [64 * 2048, 32 * 2048],
  );
});

test("takes weight norm under PyTorch's older names", async () => {
  const older = seededSnac({}, (name) =>
    name.replace(/parametrizations.weight.original(\d)/, (_, part) => `weight_${'gv'[part]}`),
  );
  await assertParity((await opened(snac, { model: older })).encode, [second], 3);
});

test('says what is wrong with a checkpoint', async () => {
  for (const [options, message] of [
    [{ model: seededSnac({ sampling_rate: 44_100, attn_window_size: 32 }) }, /only 24000.*attn_window_size: only null/],
    [{ model: seededSnac({ encoder_dim: 64 }) }, /encoder.block.0.\S+ has shape \[48, 1, 7\], not \[64, 1, 7\]/],
    [{ model, weights: 'other.pt' }, /has no other.pt/],
  ] as const) {
    await assert.rejects(opened(snac, options), (error) => error instanceof RunError && message.test(error.message));
  }
});
