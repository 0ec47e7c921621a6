import assert from 'node:assert/strict';
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import {
  type Clip,
  type ColumnType,
  each,
  type StageStream,
  sinks,
  sources,
  stages,
  type Value,
} from '../../src/index.js';
import { pipelineFile, wavemill } from '../support/cli.js';
import { makeRows, RATE, wavOf } from '../support/corpus.js';
import { repoPath, tempFolder } from '../support/files.js';
import { filesIn, rowsOf } from '../support/output.js';
import { runHere } from '../support/run.js';
import { writeShard } from '../support/shards.js';

const rows = makeRows('a', 6).map(({ row }) => row);
const files = await writeShard(join(tempFolder(), 'a.tar'), rows);

async function write(stage: StageStream, settings = {}, path = tempFolder()) {
  await pipeline(sources.webdataset({ files }), stage, sinks.arrow({ path }, { log: () => {}, ...settings }));
  return rowsOf(filesIn(path));
}

function ownStage(options = {}) {
  const [module, path] = [join(tempFolder(), 'own.mjs'), tempFolder()];
  writeFileSync(
    module,
    `import { z } from '${pathToFileURL(repoPath('dist/src/index.js'))}';
    export default {
      name: 'own', runs: 'anywhere', options: z.looseObject({}), plan: (_, input) => input, open: () => ({ each() {} }),
    };`,
  );
  const definition = { source: { webdataset: { files } }, stages: [{ [module]: options }], sink: { arrow: { path } } };
  return { module, path, definition };
}

test('an edited module is refused, until its checksum is put in the output', async () => {
  const { module, path, definition } = ownStage();
  assert.equal((await runHere(definition, { limit: 2 })).status, 'limited');
  appendFileSync(module, '// edited');
  const [, before, now] = /code\.own: was "(\w+)", is now "(\w+)"/.exec((await runHere(definition)).message)!;
  const run = join(path, 'wavemill/run.json');
  writeFileSync(run, readFileSync(run, 'utf8').replace(before!, now!));
  assert.equal((await runHere(definition)).written, rows.length);
});

test('another function or column type in `each` is refused', async () => {
  const path = tempFolder();
  const one = (dtype: ColumnType['dtype']) =>
    each(({ columns }) => void Object.assign(columns, { x: 1 }), { x: { dtype, rank: 0 } });
  const two = each(({ columns }) => void Object.assign(columns, { x: 2 }), { x: { dtype: 'int32', rank: 0 } });
  await write(one('int32'), { limit: 2 }, path);
  for (const other of [two, one('float32')]) await assert.rejects(write(other, {}, path), /code\.each: was/);
  assert.equal((await write(one('int32'), {}, path)).length, rows.length);
});

test("secrets in a stage's options stay out of the output, and a change to them is still noticed", async () => {
  const { path, definition } = ownStage({ key: '${api_key}', url: 'https://me:login-secret@host/x?sig=query-secret' });
  const file = pipelineFile({ vars: { api_key: null }, ...definition });
  const first = await wavemill(['run', file, '--set=api_key=var-secret']);
  const second = await wavemill(['run', file, '--set=api_key=other-secret']);
  assert.equal(first.code, 0, first.stderr);
  assert.match(second.stderr, /stages\.own\.key: was/);
  for (const text of [first.stderr, second.stderr, ...filesIn(path).values()]) {
    assert.doesNotMatch(Buffer.from(text).toString(), /-secret/);
  }
});

test('a value is stored as it is, or refused if its column cannot hold it', async () => {
  const store = (dtype: ColumnType['dtype'], rank: ColumnType['rank'], x: unknown) =>
    write(each(({ columns }) => void Object.assign(columns, { x: x as Value }), { x: { dtype, rank } }));
  const misfits: Parameters<typeof store>[] = [
    ['int32', 0, 3.7],
    ['int32', 0, 'abc'],
    ['int16', 0, 32_768],
    ['int16', 1, Int32Array.of(1, 70_000)],
    ['int32', 1, null],
    ['string', 1, ['a']],
    ['float32', 0, Float32Array.of(1, 2)],
    ['float32', 1, 7],
    ['float32', 2, Float32Array.of(1, 2)],
    ['float32', 2, { data: Float32Array.of(1, 2, 3), width: 2 }],
  ];
  for (const misfit of misfits) await assert.rejects(store(...misfit), /column `x` as .* on a-0, which does not fit/);
  assert.equal((await store('int64', 0, 5))[0]!.x, 5n);
  assert.equal((await store('string', 0, null))[0]!.x, null);
  assert.deepEqual((await store('int16', 2, [Int32Array.of(-32_768), [1, 2]]))[0]!.x, [[-32_768], [1, 2]]);
});

test("a split's name cannot leave or spoil the output", async () => {
  for (const split of ['../up', 'dev-clean', '']) {
    const path = join(tempFolder(), 'out');
    const stage = each((clip) => void Object.assign(clip, { split }));
    await assert.rejects(write(stage, {}, path), /a-0 is put in the split/);
    assert.ok(!existsSync(join(path, '../up')));
  }
});

test('a stop does not wait for a function that never returns', async () => {
  const stop = new AbortController();
  const hang = each(() => new Promise(() => setTimeout(() => stop.abort(), 100)));
  await assert.rejects(write(hang, { signal: stop.signal }), { name: 'AbortError' });
});

/** What `read` gives for three clips of 8, 16 and 24 samples, all of 0.25, after these stages. */
async function through<T>(read: (clip: Clip) => T, ...chain: StageStream[]): Promise<T[]> {
  const clips = [8, 16, 24].map((n) => ({ id: `${n}`, encoded: wavOf(new Int16Array(n).fill(8192)) }));
  const results: T[] = [];
  const collect = new Writable({ objectMode: true, write: (clip, _, done) => done(void results.push(read(clip))) });
  await pipeline([Readable.from(clips), ...chain, collect]);
  return results;
}

test("a column may be a view of the clip's audio, or of an array that is filled again", async () => {
  const scratch = new Int32Array(1);
  const keep = ({ columns, audio }: Clip) => {
    scratch[0] = audio!.samples.length;
    Object.assign(columns, { head: audio!.samples.subarray(0, 1), length: scratch });
  };
  const stage = each(keep, { head: { dtype: 'float32', rank: 1 }, length: { dtype: 'int32', rank: 1 } });
  assert.deepEqual(
    await through(({ columns }) => columns, stages.decode(), stage, stages.resample({ rate: 11_025 })),
    [8, 16, 24].map((n) => ({ head: Float32Array.of(0.25), length: Int32Array.of(n) })),
  );
});

test('the duration follows audio that a stage has cut', async () => {
  const cut = each((clip) => void Object.assign(clip, { audio: { samples: clip.audio!.samples.slice(4), rate: 8 } }));
  assert.deepEqual(await through(({ duration }) => duration, stages.decode(), cut), [0.5, 1.5, 2.5]);
});

test('a stage that leaves the audio alone leaves the duration of the recording', async () => {
  const chain = [stages.decode(), stages.resample({ rate: 11_025 }), each(() => {})];
  assert.deepEqual(await through(({ duration }) => duration, ...chain), [8 / RATE, 16 / RATE, 24 / RATE]);
});
