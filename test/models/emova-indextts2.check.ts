import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import type { Matrix } from '../../src/core/clip.js';
import { fetchModel, ModelUnavailable } from '../../src/io/models/fetch.js';
import emova from '../../src/stages/emova.js';
import { testContext } from '../support/context.js';
import { EMOVA, type EmovaReference, seededEmova } from '../support/emova.js';
import { tempFolder } from '../support/files.js';
import { INDEXTTS2, type IndexTtsReference, type Sample, seededIndexTts2 } from '../support/indextts2.js';
import { python } from '../support/python.js';
import { readGzippedJson } from '../support/weights.js';
import { assertClose, assertIndexParity, chainOf, clipWith, sampled } from './indextts2-parity.js';
import { assertExact, assertParity, clipOf, type Expected, opened } from './parity.js';

const WEBGPU = { provider: 'webgpu', index: 0 } as const;

const codesOf = (clips: Expected[]) => clips.map(({ codes }) => Int16Array.from(codes[0]!));

test("the benchmark's EMOVA gives what the publisher's modules gave", async () => {
  const path = join(tempFolder(), 'expected.json.gz');
  await python('test/fixtures/emova/reference.py', [path]);
  const { recipe, clips, long } = readGzippedJson<EmovaReference>(path);
  assert.deepEqual(recipe, EMOVA.recipe);
  assertExact(codesOf([...clips, long]), [...EMOVA.clips, EMOVA.long], 1);
});

test('IndexTTS2 beside PyTorch', async (t) => {
  const folder = tempFolder();
  await python('test/fixtures/indextts2/reference.py', [join(folder, 'expected.json.gz')]);
  const { recipes, clips } = readGzippedJson<IndexTtsReference>(join(folder, 'expected.json.gz'));

  await t.test("the benchmark's models give what the publishers' modules gave", () => {
    assert.deepEqual(recipes, INDEXTTS2.recipes);
    assertExact(codesOf(clips), INDEXTTS2.clips, 1);
    for (const [i, expected] of INDEXTTS2.clips.entries()) {
      for (const name of ['semantic', 'condition', 'emo_vec'] as const) {
        if (expected[name]) assertClose(clips[i]![name]!.values, expected[name], name);
      }
    }
  });
  await t.test("checkpoints as PyTorch saves them, under the publishers' file names", async () => {
    const model = { model: folder };
    const chain = await chainOf({ w2vBert: { ...model, stats: folder }, semanticCodes: model, conditioning: model });
    await assertIndexParity(chain, INDEXTTS2.clips);
  });
});

test('EMOVA on WebGPU', async () => {
  const { batch } = await opened(emova, { model: seededEmova(), collapse: false }, WEBGPU);
  await assertParity(async (clips) => (await batch(clips)).map(({ codes }) => codes as Int16Array), EMOVA.clips, 1);
});

test('IndexTTS2 on WebGPU', async () =>
  assertIndexParity(await chainOf(seededIndexTts2(), WEBGPU), INDEXTTS2.clips.slice(0, -1)));

test('all 24 layers of the published w2v-BERT, a graph of over 2 GB', async (t) => {
  const stats = tempFolder();
  const length = 16_240 + 160;
  try {
    await fetchModel('facebook/w2v-bert-2.0', ['config.json', 'model.safetensors'], testContext());
  } catch (error) {
    if (!(error instanceof ModelUnavailable)) throw error;
    return t.skip(error.message);
  }
  const expected: Sample = JSON.parse(await python('test/fixtures/indextts2/published.py', [stats, String(length)]));
  const clip = clipWith(clipOf({ length }));
  await (await chainOf({ w2vBert: { stats, layer: 24 } }))([clip]);
  assertClose(sampled((clip.columns.semantic as Matrix).data, expected), expected, 'semantic');
});
