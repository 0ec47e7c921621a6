import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { wavemill } from '../support/cli.js';
import { countsOf, makeCorpus, packCorpus, pickCounts, sumPipeline } from '../support/corpus.js';
import { tempFolder } from '../support/files.js';
import { type Files, filesIn, writeFiles } from '../support/output.js';
import { runHere } from '../support/run.js';

const corpus = makeCorpus('tar', 2, 30, { flaws: 0.3 });
const PART = 'train/part-000000-000000000.arrow';
const JOURNAL = 'wavemill/records/part-000000-000000000.json';
const path = tempFolder();

before(async () => {
  const pipeline = sumPipeline(`${writeFiles(tempFolder(), await packCorpus(corpus))}/*/*.tar`, { arrow: { path } });
  await runHere(pipeline, { limit: 20 });
  await runHere(pipeline);
});

const edit = (files: Files, name: string, from: RegExp, to: string) =>
  files.set(name, Buffer.from(Buffer.from(files.get(name)!).toString('latin1').replace(from, to), 'latin1'));

test('a sound output passes, with its counts', async () => {
  const { code, summary } = await wavemill(['verify', path, '--json']);
  assert.equal(code, 0);
  assert.deepEqual(pickCounts(summary), countsOf(corpus));
});

const DAMAGE: [string, (files: Files) => unknown, RegExp][] = [
  ['a changed byte', (files) => edit(files, PART, /Row/, 'Cow'), /000.arrow: its checksum.*; delete it .* --redo/],
  ['a missing part', (files) => files.delete(PART), /d0\/shard.tar: its part .* is missing/],
  ['a missing record', (files) => files.delete(JOURNAL), /d0\/shard.tar: the record of rows 0 to 19 is missing/],
  ['a stray part', (files) => files.set(PART.replace('0.', '7.'), files.get(PART)!), /007.arrow: has no record/],
  ['false counts', (files) => edit(files, JOURNAL, /"filtered":/, '"filtered":1'), /counts .* do not add up/],
  [
    'a stale index',
    (files) => edit(files, 'train/state.json', /\{"filename":[^}]*\},/, ''),
    /state.json: does not match/,
  ],
  ['a damaged record', (files) => edit(files, JOURNAL, /.{9}$/s, ''), /records\/.* is damaged/],
  [
    'a later format',
    (files) => edit(files, 'wavemill/run.json', /"version": 1/, '"version": 2'),
    /needs a newer wavemill/,
  ],
  ['a path out of the folder', (files) => edit(files, JOURNAL, /train\//, '../'), /is not the name of a part/],
];

for (const [name, damage, message] of DAMAGE) {
  test(`finds ${name}`, async () => {
    const files = filesIn(path);
    damage(files);
    const { code, stdout, stderr } = await wavemill(['verify', writeFiles(tempFolder(), files)]);
    assert.match(stdout + stderr, message);
    assert.equal(code, 1);
  });
}
