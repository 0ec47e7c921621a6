import assert from 'node:assert/strict';
import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { collateTacotron2, openTacotron2, type Tacotron2Clips, type Tacotron2Item } from '../../src/index.js';
import { tempFolder } from '../support/files.js';
import { writeFiles } from '../support/output.js';
import { DATASET } from './support.js';

/** The dataset that numpy wrote, with `bo` under more names. */
function copy(...names: string[]): string {
  const root = tempFolder();
  cpSync(DATASET, root, { recursive: true });
  for (const name of names) cpSync(join(DATASET, 'bo'), join(root, name), { recursive: true });
  return root;
}

async function stemsOf(clips: Tacotron2Clips): Promise<string[]> {
  const items = await Promise.all(Array.from({ length: clips.length }, (_, index) => clips.get(index)));
  return items.map(({ speaker, name }) => `${speaker}/${name}`);
}

test('indexes clips across speakers, with any of their transcripts', async () => {
  const dataset = await openTacotron2(DATASET, { config: { sampling_rate: 22050 } });
  assert.deepEqual(await stemsOf(dataset), ['ann/one', 'ann/two', 'bo/three']);
  assert.deepEqual([(await dataset.get(1)).text, (await dataset.get(1, 1)).text], ['The kettle', 'The old kettle']);
  assert.deepEqual([dataset.speakers.get('ann')!.count, dataset.config!.hop_length], [2, 256]);
  await assert.rejects(dataset.get(3), /no clip 3 among 3/);
  await assert.rejects(dataset.get(0, 1), /ann\/one has transcripts 0 to 0, not 1/);
});

test('excludes and removes speakers, and passes over incomplete ones', async () => {
  const root = writeFiles(copy('cy', 'di'), [
    ['wavemill/run.json', '{}'],
    ['ann/._one.npz', ''],
  ]);
  rmSync(join(root, 'di/embeds.npz'));
  await assert.rejects(openTacotron2(root, { skipIncomplete: false }), /di has no embeds.npz/);
  const dataset = await openTacotron2(root, { exclude: ['bo'] });
  assert.deepEqual([await stemsOf(dataset), dataset.skipped], [['ann/one', 'ann/two', 'cy/three'], ['di']]);

  await dataset.remove('ann');
  assert.deepEqual(await stemsOf(dataset), ['cy/three']);
  await dataset.remove('cy', { deleteFiles: true });
  assert.deepEqual(
    ['ann', 'cy', 'di'].map((name) => existsSync(join(root, name))),
    [true, false, true],
  );
  await assert.rejects(dataset.remove('..', { deleteFiles: true }), /no speaker `\.\.`/);
});

test("refuses a speaker's folder, which would be an empty dataset", async () => {
  await assert.rejects(openTacotron2(join(DATASET, 'ann')), /one speaker's folder/);
});

test('refuses other audio settings, and names a damaged file', async () => {
  await assert.rejects(
    openTacotron2(DATASET, { config: { hop_length: 200 } }),
    /hop_length 256, but you asked for 200/,
  );
  const config = readFileSync(join(DATASET, 'bo/data.yaml'), 'utf8');
  const opened = (path: string, content: string) => openTacotron2(writeFiles(copy(), [[path, content]]));
  await assert.rejects(
    opened('bo/data.yaml', config.replace('8000', '7600')),
    /bo has mel_fmax 7600, but ann has 8000/,
  );
  await assert.rejects(opened('bo/data.yaml', 'rate: 1'), /data.yaml is not a Tacotron2 audio config/);
  const damaged = await opened('bo/three.npz', 'no zip');
  const batches = damaged.batches({ batchSize: 2 });
  await batches.next();
  await assert.rejects(batches.next(), /three.npz is not a sound .npz file/);
  await assert.rejects(openTacotron2(join(tempFolder(), 'none')), /Cannot read the dataset/);
});

test('a split and an epoch hold each clip once, and follow their seed', async () => {
  const dataset = await openTacotron2(copy(...'cdefghi'));
  const { train, validation } = dataset.split({ validation: 0.35, seed: 1 });
  const aside = await stemsOf(validation);
  assert.deepEqual([...(await stemsOf(train)), ...aside].sort(), await stemsOf(dataset));
  assert.deepEqual(await stemsOf(dataset.split({ validation: 3, seed: 1 }).validation), aside);
  assert.notDeepEqual(await stemsOf(dataset.split({ validation: 3, seed: 2 }).validation), aside);
  assert.throws(() => dataset.split({ validation: 10 }), /must leave some/);

  async function epoch(seed: number) {
    const seen: string[][] = [];
    for await (const { speakers, texts } of dataset.batches({ batchSize: 4, shuffle: true, seed })) {
      seen.push(speakers.map((speaker, i) => `${speaker} ${texts[i]}`));
    }
    return seen;
  }
  const epochs = await Promise.all([0, 1, 2, 3, 4, 5].map(epoch));
  assert.deepEqual(
    epochs[0]!.map(({ length }) => length),
    [4, 4, 2],
  );
  assert.deepEqual(await epoch(0), epochs[0]);
  assert.notDeepEqual(epochs[1], epochs[0]);
  assert.equal(new Set(epochs[0]!.flat()).size, 10);
  assert.equal(new Set(epochs.flat(2)).size, 11);
});

test('a batch is sorted by token count, padded with silence to whole steps, and gated', () => {
  const item = (text: string, tokens: number[], mel: number[]): Tacotron2Item => ({
    speaker: 's',
    name: text,
    text,
    tokens: Int32Array.from(tokens),
    mel: { data: Float32Array.from(mel), width: 1 },
    embed: Float32Array.of(tokens[0]!),
  });
  const items = [item('short', [7], [1, 2, 3, 4]), item('long', [8, 9], [5])];
  const quiet = Math.log(1e-5);
  assert.deepEqual(collateTacotron2(items, { framesPerStep: 3 }), {
    tokens: { data: Int32Array.of(8, 9, 7, 0), shape: [2, 2] },
    tokenLengths: Int32Array.of(2, 1),
    texts: ['long', 'short'],
    speakers: ['s', 's'],
    mels: { data: Float32Array.of(5, quiet, quiet, quiet, quiet, quiet, 1, 2, 3, 4, quiet, quiet), shape: [2, 6, 1] },
    melLengths: Int32Array.of(1, 4),
    melMaxLength: 6,
    melPad: 2,
    gates: { data: Float32Array.of(1, 1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 1), shape: [2, 6] },
    embeds: { data: Float32Array.of(8, 7), shape: [2, 1] },
  });
  const scaled = collateTacotron2(items, { melStats: [0, 4], melPadding: 0 });
  assert.deepEqual([...scaled.mels.data], [1.5, -1, -1, -1, -0.5, 0, 0.5, 1]);
  assert.throws(() => collateTacotron2(items, { framesPerStep: 0 }), /framesPerStep/);
  assert.throws(() => collateTacotron2([...items, { ...items[0]!, embed: new Float32Array(2) }]), /differ in width/);
});
