import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { decodeNpy, unpackNpz } from '../../src/formats/npy.js';
import { decodeEmbeds, decodeSample } from '../../src/formats/tacotron2.js';
import { openTacotron2 } from '../../src/index.js';
import { pipelineFile, wavemill } from '../support/cli.js';
import { makeRows, wavOf } from '../support/corpus.js';
import { tempFolder } from '../support/files.js';
import { serveHub } from '../support/hub-server.js';
import { filesIn, rejectsOf, rowsOf, writeFiles } from '../support/output.js';
import { runHere } from '../support/run.js';
import { parquetOf } from '../support/shards.js';
import { assertClose, DATASET, RECORDINGS, shipped, speakerModel } from './support.js';

const CLIPS = ['ann/one', 'ann/two', 'bo/three'];
const sampleAt = (root: string, stem: string) => decodeSample(readFileSync(join(root, `${stem}.npz`)), stem);
const embedsAt = (root: string, name: string) => decodeEmbeds(readFileSync(join(root, name, 'embeds.npz')), name);
const newOutput = () => join(tempFolder(), 'out');

function assertAsReference(output: string): void {
  for (const stem of CLIPS) {
    const [actual, expected] = [sampleAt(output, stem), sampleAt(DATASET, stem)];
    assertClose(actual.mel.data, expected.mel.data, 1e-3);
    assert.deepEqual([actual.tokens, actual.texts], [expected.tokens, expected.texts]);
  }
  for (const name of ['ann', 'bo']) {
    assertClose(embedsAt(output, name).embed, embedsAt(DATASET, name).embed, 1e-4);
    assert.equal(embedsAt(output, name).count, embedsAt(DATASET, name).count);
    assert.deepEqual(readFileSync(join(output, name, 'data.yaml')), readFileSync(join(DATASET, name, 'data.yaml')));
  }
}

test('with the default model from a hub, the command gives what librosa and torch do', async (t) => {
  const hub = await serveHub();
  t.after(() => hub.close());
  const { vars } = shipped({ vars: {} });
  hub.add(vars.model, Object.fromEntries(filesIn(speakerModel('wespeaker', 'voxceleb_CAM++_LM.onnx'))), {
    type: 'model',
  });
  const output = newOutput();
  const file = pipelineFile(shipped({ vars: { ...vars, input: RECORDINGS, output }, alternatives: ['also'] }));
  const { code, stderr } = await wavemill(['run', file, '--device=cpu'], { env: hub.env });
  assert.equal(code, 0, stderr);
  assertAsReference(output);

  assert.match(stderr, /Speaker ann: 2 clips, 0.0001 hours/);
  assert.deepEqual(readdirSync(join(output, 'ann/tests')), ['one.png', 'one.wav', 'two.png', 'two.wav']);
  const seconds = (statSync(join(output, 'bo/tests/three.wav')).size - 44) / 2 / 22050;
  const speakers = JSON.parse(readFileSync(join(output, 'speakers.json'), 'utf8'));
  assert.deepEqual(speakers[1], { speaker: 'bo', clips: 1, hours: Number((seconds / 3600).toFixed(7)) });
});

test("a split stage's validation clips are listed, and the library keeps to that list", async () => {
  const output = newOutput();
  const pipeline = shipped({ vars: { input: RECORDINGS, output, model: '' } });
  const stages = [{ split: { validation: 0.5 } }, ...pipeline.stages];
  const table = newOutput();
  await runHere({ ...pipeline, stages: stages.slice(0, 1), sink: { arrow: { path: table } } });
  const expected = rowsOf(filesIn(table), 'validation');
  await runHere({ ...pipeline, stages });
  const { train, validation } = (await openTacotron2(output)).split();
  const aside = await Promise.all(Array.from({ length: validation.length }, (_, i) => validation.get(i)));
  assert.ok(train.length > 0 && aside.length > 0);
  assert.deepEqual(aside.map(({ speaker, name }) => `${speaker}/${name}`).sort(), expected.map(({ id }) => id).sort());
  await assert.rejects(openTacotron2(output, { exclude: ['boo'] }), /no speaker `boo`; did you mean `bo`/);
});

test('clips and speakers can be added later, and other audio settings are refused', async () => {
  const [input, output, model] = [tempFolder(), newOutput(), speakerModel()];
  const run = (vars = {}) => runHere(shipped({ vars: { input, output, model, ...vars }, alternatives: ['also'] }));
  cpSync(RECORDINGS, input, { recursive: true, filter: (path) => !/(one\.\w+|bo)$/.test(path) });
  assert.equal((await run()).written, 1);
  const first = statSync(join(output, 'ann/two.npz'));

  cpSync(RECORDINGS, input, { recursive: true });
  assert.equal((await run()).written, 3);
  assertAsReference(output);
  assert.equal(statSync(join(output, 'ann/two.npz')).ino, first.ino);

  const before = filesIn(output);
  assert.equal((await run()).message, '');
  assert.match((await run({ topDb: 30 })).message, /topDb/);
  assert.deepEqual(filesIn(output), before);
});

test('the output outlives a trainer that erases every folder but the speakers', async () => {
  const input = writeFiles(tempFolder(), [
    ['ann/silent.wav', wavOf(new Int16Array(900))],
    ['ann/silent.txt', 'Hush'],
  ]);
  // Inside the input, where the source must know it for an output.
  const output = join(input, 'out');
  const pipeline = shipped({ vars: { input, output, model: speakerModel() }, alternatives: ['also'] });
  function erase(...speakers: string[]): void {
    const folders = readdirSync(output).filter((name) => statSync(join(output, name)).isDirectory());
    assert.deepEqual(folders, [...speakers, 'rejects']);
    rmSync(join(output, 'rejects'), { recursive: true });
  }
  const rejected = () => rejectsOf(filesIn(output)).map(({ id }) => id);
  cpSync(join(RECORDINGS, 'ann'), join(input, 'ann'), { recursive: true });
  assert.equal((await runHere(pipeline)).written, 2);
  const first = statSync(join(output, 'ann/two.npz'));
  erase('ann');
  assert.match((await wavemill(['verify', output])).stdout, /1 rejected.*\nSound/);

  // Finalizing cannot read the input again, so it must not publish without the list.
  assert.equal((await runHere(pipeline, { finalize: true })).status, 'failed');
  assert.equal((await runHere(pipeline)).status, 'complete');
  assert.deepEqual(rejected(), ['ann/silent']);
  erase('ann');

  cpSync(RECORDINGS, input, { recursive: true });
  const { read, written, message } = await runHere(pipeline);
  assert.deepEqual([read, written, message], [4, 3, '']);
  assertAsReference(output);
  assert.deepEqual(rejected(), ['ann/silent']);
  assert.equal(statSync(join(output, 'ann/two.npz')).ino, first.ino);
  erase('ann', 'bo');
  assert.equal((await wavemill(['verify', output])).code, 0);
});

test("Deep Speaker's front end, and a model that does not fit the front end", async () => {
  const vars = { input: RECORDINGS, output: newOutput(), model: join(speakerModel('deepspeaker'), 'speaker.onnx') };
  assert.equal((await runHere(shipped({ vars: { ...vars, frontEnd: 'deepspeaker' } }))).message, '');
  const expected = unpackNpz(readFileSync(join(DATASET, 'ann/embeds.npz')), 'embeds').get('deepspeaker')!;
  assertClose(embedsAt(vars.output, 'ann').embed, decodeNpy(expected, 'deepspeaker').data as Float32Array, 1e-4);

  const { message } = await runHere(shipped({ vars: { ...vars, output: newOutput() } }));
  assert.match(message, /takes \[batch, 160, 64, 1\], but the front end gives .* `frontEnd`/);
});

test('awkward names get files of their own, and bad clips cost only themselves', async () => {
  const rows = makeRows('x', 16).map(({ row }) => row.audio as Uint8Array);
  const stems = ['a/embeds', 'a/embeds_', 'a/take1/x', 'a/take2/x', 'wavemill/é 말', 'speakers.json/x'];
  const numbered = Array.from({ length: 10 }, (_, i) => `ten/${i}`);
  const input = writeFiles(tempFolder(), [
    ...[...stems, ...numbered].flatMap((stem, i): [string, Uint8Array | string][] => [
      [`${stem}.wav`, rows[i]!],
      [`${stem}.txt`, `\uFEFFClip ${stem}\r\n`],
    ]),
    ['a/silent.wav', wavOf(new Int16Array(900))],
    ['a/silent.txt', 'Hush'],
    ['a/dots.wav', rows[0]!],
    ['a/dots.txt', '...'],
  ]);
  const output = newOutput();
  const summary = await runHere(shipped({ vars: { input, output }, sink: { compress: true } }));
  assert.deepEqual([summary.written, summary.filtered, summary.message], [16, 1, '']);
  assert.deepEqual(
    rejectsOf(filesIn(output)).map(({ id, reason }) => [id, reason]),
    [['a/silent', 'silent_audio']],
  );
  assert.deepEqual(readdirSync(join(output, 'ten/tests')), ['2.png', '2.wav', '7.png', '7.wav']);

  const dataset = await openTacotron2(output, { skipIncomplete: false });
  const { value: batch } = await dataset.batches({ batchSize: 99 }).next();
  assert.deepEqual(batch.texts.sort(), [...stems, ...numbered].map((stem) => `Clip ${stem}\n`).sort());
  assert.deepEqual(batch.embeds, { data: new Float32Array(16 * 512), shape: [16, 512] });
});

test("from a source that does not count a speaker's clips, the first are the tests", async () => {
  const files = join(
    writeFiles(tempFolder(), [
      [
        'a.parquet',
        parquetOf(
          makeRows('s', 5).map(({ row }) => row),
          16,
        ),
      ],
    ]),
    'a.parquet',
  );
  const output = newOutput();
  assert.equal((await runHere(shipped({ vars: { output }, source: { parquet: { files } } }))).written, 5);
  assert.deepEqual(readdirSync(join(output, 's/tests')), ['s-0.png', 's-0.wav', 's-1.png', 's-1.wav']);
});
