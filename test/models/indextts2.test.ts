import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import type { Matrix } from '../../src/core/clip.js';
import { STAGES } from '../../src/pipeline/registry.js';
import { INDEXTTS2, seededIndexTts2 } from '../support/indextts2.js';
import { assertColumns, assertIndexParity, chainOf, clipWith, verdictsOf } from './indextts2-parity.js';
import { CPU, clipOf } from './parity.js';

const stages = seededIndexTts2();
const { w2vBert, ...heads } = stages;
const chain = await chainOf(stages);
const short = INDEXTTS2.clips.slice(0, -1);

test("gives the reference's features, codes and conditioning, alone and in a batch", async () => {
  for (const clip of INDEXTTS2.clips) await assertIndexParity(chain, [clip]);
  await assertIndexParity(chain, INDEXTTS2.clips);
});

test('the batch and its order do not matter', () =>
  fc.assert(
    fc.asyncProperty(fc.array(fc.constantFrom(...short), { maxLength: 16, size: 'max' }), (batch) =>
      assertIndexParity(chain, batch),
    ),
    { seed: 1, numRuns: 10 },
  ));

test('features of an earlier batch are sent again, and a GPT may keep its tensors under `model`', async () => {
  const nested = seededIndexTts2({}, (name) => `model.${name}`).conditioning;
  const [first, second] = [
    await chainOf({ w2vBert }),
    await chainOf({ ...heads, conditioning: nested }, CPU, { semanticWidth: 32 }),
  ];
  const clips = short.map((one) => clipWith(clipOf(one)));
  await Promise.all([first(clips.slice(0, 7)), first(clips.slice(7))]);
  await second(clips);
  assertColumns(clips, short);
  assert.deepEqual(
    [(clips[9]!.columns.semantic as Matrix).width, (clips[9]!.columns.condition as Matrix).width],
    [32, 48],
  );

  const wide = { data: new Float32Array(5 * 33), width: 33 };
  await assert.rejects(second([{ ...clips[0]!, columns: { semantic: wide } }]), /not a float32 matrix of width 32/);
});

test('rejects what cannot be encoded, and takes silence', async () => {
  const good = short.at(-1)!;
  const odd = [0, 559, 1199, 3_200_001, 8000].map((length) => new Float32Array(length));
  const clips = [clipOf(good), ...odd, new Float32Array(999).fill(Number.NaN)].map(clipWith);
  assert.deepEqual(verdictsOf(await chain(clips)), [
    'kept',
    'w2vBert: empty_audio',
    'w2vBert: too_short',
    'conditioning: too_short',
    'w2vBert: too_large',
    'kept',
    'w2vBert: undecodable_audio',
  ]);
  assertColumns([clips[0]!], [good]);
  assert.ok((clips[5]!.columns.emo_vec as Float32Array).every(Number.isFinite));
});

test('says what is wrong with a checkpoint', async () => {
  const configured = (changes: object) => ({ w2vBert: seededIndexTts2(changes).w2vBert });
  const renamed = (from: string, to: string) => seededIndexTts2({}, (name) => name.replace(from, to));
  for (const [given, message] of [
    [configured({ model_type: 'wav2vec2' }), /config.json: model_type: must be "wav2vec2-bert"/],
    [configured({ position_embeddings_type: 'rotary' }), /only "relative_key" is supported/],
    [configured({ num_hidden_layers: 12 }), /has only 12 layers/],
    [configured({ hidden_size: 64 }), /stats.safetensors: tensor mean has shape \[32\], not \[64\]/],
    [{ semanticCodes: renamed('convnext.11.gamma', 'convnext.12.gamma').semanticCodes }, /more than 12 layers/],
    [{ conditioning: renamed('emo_layer.bias', 'other').conditioning }, /tensor emo_layer.bias is missing/],
    [
      { conditioning: { ...heads.conditioning, weights: 'model.safetensors' } },
      /conditioning_encoder.embed.conv.0.weight is missing/,
    ],
    [{ conditioning: { ...heads.conditioning, weights: '../gpt.pth' } }, /inside the model's folder/],
  ] as const) {
    await assert.rejects(chainOf(given, CPU, { semanticWidth: 32 }), message);
  }
});

test('needs 16 kHz audio, then features', () => {
  const plan = (name: 'semanticCodes' | 'conditioning') => () =>
    STAGES[name].plan(STAGES[name].options.parse({}), { audio: 'decoded', rate: 16_000, columns: {} });
  assert.throws(plan('semanticCodes'), /put `- w2vBert: {}` before it/);
  assert.throws(plan('conditioning'), /put `- w2vBert: {}` before it/);
  const options = STAGES.w2vBert.options.parse({});
  assert.throws(() => STAGES.w2vBert.plan(options, { audio: 'decoded', rate: 24_000, columns: {} }), /16000 Hz/);
});
