import assert from 'node:assert/strict';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import type { Matrix } from '../../src/core/clip.js';
import { OptionError, RunError } from '../../src/core/errors.js';
import { gpuPlan, MIMI_PLANS } from '../../src/models/mimi/plans.js';
import stage from '../../src/stages/mimi.js';
import { tempFolder } from '../support/files.js';
import { assertExact, assertParity, clipOf, EXPECTED, encoderOf, stageOf, TINY, watched } from './parity.js';

const second = EXPECTED.default.find(({ length }) => length === 24_001)!;

function tinyWith(changes: Record<string, unknown>): string {
  const folder = tempFolder();
  cpSync(TINY, folder, { recursive: true });
  const path = join(folder, 'config.json');
  if (Object.keys(changes).length > 0) {
    writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), ...changes }));
  }
  return folder;
}

for (const codebooks of [1, 8, 32]) {
  test(`gives the reference's ${codebooks} codebooks, alone and in a batch`, async () => {
    const { encode } = await stageOf({ model: TINY, codebooks });
    await assertParity(encode, EXPECTED.default, codebooks, true);
  });
}

test('`window: none` sees the whole clip', async () => {
  const [windowed, whole] = [EXPECTED.default.at(-1)!, EXPECTED.none.at(-1)!];
  const first = (clip: typeof whole, frames?: number) => clip.codes.map((row) => row.slice(0, frames));
  assert.deepEqual(first(windowed, 125), first(whole, 125));
  assert.notDeepEqual(first(windowed), first(whole), 'the reference must apply its window');
  await assertParity((await stageOf({ model: TINY, window: 'none', codebooks: 32 })).encode, EXPECTED.none, 32, true);
});

test('the batch and its order do not matter', async () => {
  const encode = await encoderOf(TINY, MIMI_PLANS.cpu);
  const batches = fc.array(fc.constantFrom(...EXPECTED.default), { maxLength: 12 });
  await fc.assert(
    fc.asyncProperty(batches, (batch) => assertParity(encode, batch, 32)),
    { seed: 1, numRuns: 15 },
  );
});

for (const [name, plan] of [
  ['CUDA', MIMI_PLANS.cuda],
  ['WebGPU', MIMI_PLANS.webgpu],
  ['small', gpuPlan(14)],
] as const) {
  test(`${name} tiles give the same codes, with one shape per graph`, async () => {
    const shapes = new Set<string>();
    const compile = watched((session, fed) => shapes.add(JSON.stringify([session, fed])));
    const encode = await encoderOf(TINY, plan, { compile });
    await assertParity(encode, EXPECTED.default, 32);
    await assertParity(encode, [second], 32);
    assert.equal(shapes.size, 3);
    await assertParity(await encoderOf(TINY, plan, { window: Number.POSITIVE_INFINITY }), EXPECTED.none, 32);
  });
}

test('running out of memory halves the tiles and goes on, even in the middle of a clip', async () => {
  const calls = [0, 0, 0];
  const failures = [0, 0, 0];
  const compile = watched((session, [shape]) => {
    if (calls[session]!++ === 0 || shape![0]! <= [30_000, 20, 40][session]!) return;
    failures[session]!++;
    throw new Error(
      'Non-zero status code returned while running Conv node. Failed to allocate memory for requested buffer',
    );
  });
  const encode = await encoderOf(TINY, gpuPlan(128), { compile });
  await assertParity(encode, EXPECTED.default.toReversed(), 32);
  await assertParity(encode, EXPECTED.default, 32);
  assert.deepEqual(failures, [3, 2, 2], 'the smaller size is kept');
});

test('memory that never suffices, and other failures, end the run', async () => {
  for (const [message, expected] of [
    ['CUDA failure 2: out of memory', /out of memory even with the smallest batch.*--device/],
    ['CUDA failure 700: an illegal memory access', /^Error: CUDA failure 700/],
  ] as const) {
    for (const broken of [0, 1, 2]) {
      const compile = watched((session) => {
        if (session === broken) throw new Error(message);
      });
      await assert.rejects((await encoderOf(TINY, gpuPlan(64), { compile }))([clipOf(second)]), expected);
    }
  }
});

test('a clip that cannot be encoded is rejected, and a very loud one leaves its neighbours alone', async () => {
  const { batch } = await stageOf({ model: tinyWith({ max_position_embeddings: 50 }), window: 'none' });
  const good = clipOf(second);
  const odd = [
    new Float32Array(0),
    Float32Array.of(0, Number.NaN),
    Float32Array.of(1e30),
    new Float32Array(48_001),
    clipOf({ length: 48_000 }).map((sample) => sample * 2 ** 32),
  ];
  const results = await batch(odd.flatMap((clip) => [clip, good]));
  assert.deepEqual(
    odd.map((_, i) => results[2 * i]!.drop?.reason),
    ['empty_audio', 'undecodable_audio', 'undecodable_audio', 'too_large', undefined],
  );
  for (const i of odd.keys()) {
    const { data, width } = results[2 * i + 1]!.codes as Matrix;
    assert.equal(width, 13);
    assertExact([data as Int16Array], [second], 8);
  }
});

test('the settings follow the content of the checkpoint, not its place', async () => {
  const settingsOf = async (options: Record<string, unknown>) => (await stageOf(options)).prepared.settings;
  const settings = await settingsOf({ model: TINY });
  assert.deepEqual(await settingsOf({ model: tinyWith({}), window: 250 }), settings);
  assert.notDeepEqual(await settingsOf({ model: tinyWith({ norm_eps: 1e-6 }) }), settings);
  assert.notDeepEqual(await settingsOf({ model: TINY, window: 'none' }), settings);
  assert.notDeepEqual(await settingsOf({ model: TINY, codebooks: 4 }), settings);
});

test('says what is wrong with a checkpoint', async () => {
  for (const [changes, message] of [
    [{ model_type: 'encodec' }, /config.json: model_type: must be "mimi"/],
    [{ use_causal_conv: false }, /use_causal_conv: only true is supported/],
    [{ sampling_rate: 16_000 }, /sampling_rate: only 24000/],
    [{ num_key_value_heads: 1 }, /num_key_value_heads: must equal/],
    [{ frame_rate: 25 }, /frame_rate: only half/],
    [{ rope_parameters: { rope_type: 'yarn' } }, /rope_type: only "default"/],
    [{ num_quantizers: 4 }, /has only 4 codebooks/],
    [{ num_hidden_layers: 3 }, /encoder_transformer.layers.2.input_layernorm.weight is missing/],
    [{ num_filters: 8 }, /encoder.layers.0.conv.weight has shape \[4, 1, 7\], not \[8, 1, 7\]/],
  ] as const) {
    await assert.rejects(stageOf({ model: tinyWith(changes) }), (error) => {
      assert.ok(error instanceof RunError);
      assert.match(error.message, message);
      return true;
    });
  }
});

test('needs 24 kHz audio and adds the codes', () => {
  const options = stage.options.parse({});
  assert.throws(() => stage.plan(options, { audio: 'decoded', rate: 16_000, columns: {} }), OptionError);
  const { columns } = stage.plan(options, { audio: 'decoded', rate: 24_000, columns: {} });
  assert.deepEqual(columns, { codes: { dtype: 'int16', rank: 2 } });
});
