import assert from 'node:assert/strict';
import { mkdirSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { OptionError, RunError, ShardError } from '../../src/core/errors.js';
import { listInputs } from '../../src/io/inputs/inputs.js';
import { expandBraces } from '../../src/io/inputs/patterns.js';
import { uniqueNames } from '../../src/io/names.js';
import { testContext } from '../support/context.js';
import { tempFolder } from '../support/files.js';
import { TOKENS } from '../support/hub-server.js';
import { failure, hubServer, namesOf, noise, readAll, setEnv, signal } from './support.js';

const ODD = [
  'a[1].tar',
  'b{1,2}.tar',
  'c*.tar',
  "it's (2) #1 100% %41.tar",
  'été 語.tar',
  'd?.tar',
  'e[x]/f.tar',
  'g{1,2}/f.tar',
];
const PATHS = [
  'a1.tar',
  'DE/00.tar',
  'EN/00.tar',
  'EN/01.tar',
  'EN/02.tar',
  'EN/.hidden.tar',
  'EN/deep/03.tar',
  'EN/x.txt',
];
const CONTENTS = Object.fromEntries([...ODD, ...PATHS, 'set [v1] (copy)/0.tar'].map((path) => [path, path]));

function folderOf(contents: Record<string, string | Uint8Array>): string {
  const folder = tempFolder();
  for (const [path, content] of Object.entries(contents)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

for (const place of ['disk', 'the Hub']) {
  test(`locations on ${place}`, async (t) => {
    (await hubServer(t, { pageSize: 3 })).add('me/set', CONTENTS);
    const root = place === 'disk' ? folderOf(CONTENTS) : 'hf://datasets/me/set';
    const names = (...patterns: string[]) => namesOf(patterns.map((pattern) => `${root}/${pattern}`));

    await t.test('globs are sorted, ranges and lists keep their order, and no file comes twice', async () => {
      assert.deepEqual(await names('EN/*.tar'), ['00.tar', '01.tar', '02.tar']);
      assert.deepEqual(await names('EN/{02..00}.tar'), ['02.tar', '01.tar', '00.tar']);
      assert.deepEqual(await names('EN/0[!1].tar'), ['00.tar', '02.tar']);
      assert.deepEqual(await names('EN/**/0?.tar'), ['00.tar', '01.tar', '02.tar', 'deep/03.tar']);
      assert.deepEqual(await names('{EN,DE}/00.tar'), ['EN/00.tar', 'DE/00.tar']);
      assert.deepEqual(await names('*/00.tar'), ['DE/00.tar', 'EN/00.tar']);
      assert.deepEqual(await names('EN/01.tar', 'EN/*.tar'), ['01.tar', '00.tar', '02.tar']);
      assert.deepEqual(await names('set [v1] (copy)/*.tar'), ['0.tar']);
    });

    await t.test('an odd name is just a name', async () => {
      for (const path of ODD) {
        const files = await listInputs({ files: `${root}/${path}` }, testContext());
        assert.deepEqual((await Promise.all(files.map((file) => readAll(file)))).map(String), [path]);
      }
    });

    await t.test('a location that leads nowhere says why', async () => {
      await assert.rejects(names('DE/*.parquet'), failure(RunError, /no file matches; .*DE holds 00.tar$/));
      await assert.rejects(names('EN/{00..03}.tar'), failure(RunError, /03.tar: no such file/));
      await assert.rejects(names('FR/*.tar'), failure(RunError, /FR/));
      await assert.rejects(names('EN'), failure(RunError, /is a folder.*EN\/\*.tar/));
    });
  });
}

test('an unknown scheme and a malformed Hub location are option errors', async () => {
  await assert.rejects(namesOf('s3://bucket/a.tar'), failure(OptionError, /s3:\/\/ locations cannot be read/));
  await assert.rejects(namesOf('hf://me/set/a.tar'), failure(OptionError, /hf:\/\/datasets\/owner\/name/));
});

test('braces are counted before they are expanded', () => {
  const huge = [
    '{0..100000}',
    '{9999999999..0}',
    '{0..999}/{0..999}',
    '{a,b}'.repeat(60),
    '{x,{1..400}{1..400}}',
    '{a..z}'.repeat(9),
  ];
  for (const pattern of huge)
    assert.throws(() => expandBraces(pattern, 'files'), /more than 100000 input files/, pattern);
  assert.equal(expandBraces('{00001..100000}', 'files').length, 100_000);
  assert.deepEqual(expandBraces('{0..1000000..500000}', 'files'), ['0', '500000', '1000000']);
});

test('the text around braces is kept as it is', () => {
  const text = fc.string({ unit: fc.constantFrom(...'a.,/\\"\'`()[]*?!#% é\u00a0') });
  const property = fc.property(text, text, (before, after) => {
    assert.deepEqual(
      expandBraces(`${before}{08..10}${after}`, ''),
      ['08', '09', '10'].map((n) => before + n + after),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('names are unique whatever the paths', () => {
  const paths = fc.array(fc.array(fc.constantFrom('a', 'a.tar', 'a~2.tar', 'index'), { maxLength: 3 }), {
    minLength: 1,
  });
  fc.assert(
    fc.property(paths, (all) => new Set(uniqueNames(all)).size === all.length),
    { seed: 1 },
  );
  assert.deepEqual(
    uniqueNames([
      ['x', 'a.tar.gz'],
      ['x', 'a.tar.gz'],
    ]),
    ['a.tar.gz', 'a~2.tar.gz'],
  );
});

test('a local file is read from any offset, once under any name', async () => {
  const bytes = noise(700_000);
  const folder = folderOf({ 'data/a.tar': bytes });
  symlinkSync('data', join(folder, 'link'));
  const files = await listInputs({ files: [`${folder}/data/a.tar`, `${folder}/link/./a.tar`] }, testContext());
  const version = String(Math.trunc(statSync(`${folder}/data/a.tar`).mtimeMs));
  assert.deepEqual(
    files.map((file) => [file.name, file.size, file.version]),
    [['a.tar', 700_000, version]],
  );
  for (const offset of [0, 300_001, 700_000])
    assert.deepEqual(await readAll(files[0]!, offset), bytes.subarray(offset));
  assert.deepEqual(Buffer.from(await files[0]!.range(5, 400_000, signal)), bytes.subarray(5, 400_000));
  await assert.rejects(files[0]!.range(0, 700_001, signal), failure(ShardError, /outside the file/));
});

test('a local file that changes or goes is a shard error', async () => {
  const path = join(folderOf({ 'a.tar': noise(700_000) }), 'a.tar');
  const [file] = await listInputs({ files: path }, testContext());
  const chunks = file!.stream(0, signal)[Symbol.asyncIterator]();
  await chunks.next();
  utimesSync(path, 1, 1);
  await assert.rejects(chunks.next(), failure(ShardError, /changed/));
  await assert.rejects(file!.range(0, 1, signal), failure(ShardError, /changed/));
  rmSync(path);
  await assert.rejects(readAll(file!), failure(ShardError, /cannot be read/));
});

test('the Hub is asked for one folder, once, and files stay at that commit', async (t) => {
  const hub = await hubServer(t);
  const repo = hub.add('me/set', { ...CONTENTS, 'EN/00.tar': 'abc' });
  const files = ['hf://datasets/me/set/EN/{00..01}.tar', 'hf://datasets/me/set/EN/*.tar'];
  const [first] = await listInputs({ files }, testContext());
  assert.deepEqual(
    hub.requests.map(({ path }) => path),
    ['/api/datasets/me/set/revision/main', `/api/datasets/me/set/tree/${repo.head.oid}/EN`],
  );
  assert.equal(first!.version, 'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad');

  repo.refs.set('refs/convert/parquet', repo.write({ 'README.md': 'edited' }).oid);
  assert.equal((await listInputs({ files }, testContext()))[0]!.version, first!.version);
  repo.write({ 'EN/00.tar': 'xyz' });
  assert.notEqual((await listInputs({ files }, testContext()))[0]!.version, first!.version);
  assert.equal(String(await readAll(first!)), 'abc');
  for (const revision of ['refs/convert/parquet', 'refs%2Fconvert%2Fparquet', repo.commits[1]!.oid]) {
    const [file] = await listInputs({ files: `hf://datasets/me/set@${revision}/EN/00.tar` }, testContext());
    assert.equal(String(await readAll(file!)), 'abc');
  }
  await assert.rejects(namesOf('hf://datasets/me/set@v9/EN/00.tar'), failure(RunError, /no such branch/));
});

test('the stored token opens a private dataset, and goes to the Hub alone', async (t) => {
  const hub = await hubServer(t);
  hub.add('me/set', CONTENTS, { private: true });
  const files = 'hf://datasets/me/set/a1.tar';
  setEnv(t, { HF_TOKEN: '' });
  await assert.rejects(namesOf(files), failure(RunError, /401.*private.*HF_TOKEN/));
  hub.requests.length = 0;
  writeFileSync(join(hub.env.HF_HOME, 'token'), `${TOKENS.read}\n`);
  hub.fail({ kind: 'expire', match: '/blobs/' });
  assert.equal(String(await readAll((await listInputs({ files }, testContext()))[0]!)), 'a1.tar');
  assert.equal(hub.requests.filter(({ storage }) => storage).length, 2);
  assert.ok(hub.requests.every(({ storage, headers }) => storage === !headers.authorization));

  setEnv(t, { HF_TOKEN_PATH: join(folderOf({ token: TOKENS.outsider }), 'token') });
  await assert.rejects(namesOf(files), failure(RunError, /404.*token's account/));
});

test('a gated dataset fails at listing, with the page where its terms are', async (t) => {
  const hub = await hubServer(t);
  hub.add('me/set', CONTENTS, { gated: true });
  assert.deepEqual(await namesOf('hf://datasets/me/set/DE/*.tar'), ['00.tar']);
  for (const HF_TOKEN of ['', TOKENS.outsider]) {
    setEnv(t, { HF_TOKEN });
    await assert.rejects(
      namesOf('hf://datasets/me/set/DE/*.tar'),
      failure(RunError, /accept its terms at http.*\/datasets\/me\/set /),
    );
  }
});
