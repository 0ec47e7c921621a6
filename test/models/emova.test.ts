import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { resample } from '../../src/audio/resample.js';
import { withCheckpoint } from '../../src/formats/checkpoints/checkpoint.js';
import { openEmova } from '../../src/models/emova/encoder.js';
import type { Compile } from '../../src/models/graph/session.js';
import { Module } from '../../src/models/layers/module.js';
import { PACK_PLANS, type PackPlan } from '../../src/models/tiling/packer.js';
import emova from '../../src/stages/emova.js';
import { EMOVA, seededEmova } from '../support/emova.js';
import type { Tensor } from '../support/weights.js';
import { assertExact, assertParity, clipOf, opened, watched } from './parity.js';

const model = seededEmova();
const short = EMOVA.clips.slice(0, -2);
const { batch } = await opened(emova, { model, collapse: false });
const encode = async (clips: Float32Array[]) => (await batch(clips)).map(({ codes }) => codes as Int16Array);

const encoderOf = (folder: string, plan: PackPlan, compile: Compile) =>
  withCheckpoint(join(folder, 'model.safetensors'), (file) => openEmova(new Module(file), plan, compile));
const renamed = (rename: (name: string) => string) => (tensors: Tensor[]) =>
  tensors.map(([name, ...rest]): Tensor => [rename(name), ...rest]);

test("gives the reference's codes, alone and in a batch", () => assertParity(encode, EMOVA.clips, 1, true));

test('the batch and its order do not matter', () =>
  fc.assert(
    fc.asyncProperty(fc.array(fc.constantFrom(...short), { maxLength: 12 }), (clips) => assertParity(encode, clips, 1)),
    { seed: 1, numRuns: 15 },
  ));

test("gives the reference's codes after its resampler", async () => {
  const { samples } = resample({ samples: clipOf(EMOVA.at22050), rate: 22_050 }, 16_000, 'kaiser_best');
  assertExact(await encode([samples]), [EMOVA.at22050], 1);
});

test('a clip of over 100 s is encoded in equal pieces', () =>
  assertParity(encode, [short[0]!, EMOVA.long, short[7]!], 1));

test('collapses repeats, within a clip only', async () => {
  const { batch, prepared } = await opened(emova, { model });
  const codes = EMOVA.clips.at(-1)!.codes[0]!;
  const collapsed = codes.join(' ').replace(/\b(\d+)( \1\b)+/g, '$1');
  assert.ok(collapsed.split(' ').length < codes.length && new Set(codes).size > 30);
  const results = await batch([short[0]!, short[0]!, EMOVA.clips.at(-1)!].map(clipOf));
  const single = String(short[0]!.codes[0]![0]);
  assert.deepEqual(
    results.map(({ codes }) => (codes as Int16Array).join(' ')),
    [single, single, collapsed],
  );
  assert.notDeepEqual(prepared.settings, (await opened(emova, { model, collapse: false })).prepared.settings);
});

test('running out of memory halves the packs and goes on, until one clip does not fit', async () => {
  let most = 60;
  let failures = 0;
  const compile = watched((session, [shape]) => {
    if (session === 0 || shape![0]! <= most) return;
    failures++;
    throw new Error('CUDA failure 2: out of memory');
  });
  const encode = await encoderOf(model, { ...PACK_PLANS.cuda, rows: 400 }, compile);
  await assertParity(encode, short, 1);
  assert.ok(failures > 0);
  most = 20;
  await assert.rejects(encode(short.map(clipOf)), /out of memory even with the smallest batch/);
});

test('takes weights that cannot be mapped, and the newer names of weight norm', async () => {
  const newer = (name: string) =>
    name
      .replace('weight_g', 'parametrizations.weight.original0')
      .replace('weight_v', 'parametrizations.weight.original1');
  const compile = watched(() => {});
  await assertParity(
    await encoderOf(seededEmova(renamed(newer), 1), { ...PACK_PLANS.cpu, rows: 64 }, compile),
    short,
    1,
  );
});

test('rejects what cannot be encoded, and takes silence', async () => {
  const odd = [
    new Float32Array(0),
    new Float32Array(256),
    new Float32Array(999).fill(Number.NaN),
    new Float32Array(999),
  ];
  const results = await batch([...odd, clipOf(short[7]!)]);
  assert.deepEqual(
    results.map(({ drop }) => drop?.reason),
    ['empty_audio', 'too_short', 'undecodable_audio', undefined, undefined],
  );
  assertExact([results[4]!.codes as Int16Array], [short[7]!], 1);
});

test('says what is wrong with a checkpoint', async () => {
  for (const [from, to, message] of [
    ['encoder.pre_quant.bias', 'other', /model.safetensors: tensor encoder.pre_quant.bias is missing/],
    ['block_modules.4.conv', 'other', /block_modules.4.conv.conv.weight is missing/],
    ['6.layers.9.', '6.layers.10.', /more than 10 layers/],
  ] as const) {
    await assert.rejects(opened(emova, { model: seededEmova(renamed((name) => name.replace(from, to))) }), message);
  }
});
