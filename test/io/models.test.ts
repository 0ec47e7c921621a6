import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type TestContext, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { RunError } from '../../src/core/errors.js';
import { fetchModel, ModelUnavailable } from '../../src/io/models/fetch.js';
import { testContext } from '../support/context.js';
import { tempFolder } from '../support/files.js';
import { sha256 } from '../support/hub-server-repo.js';
import { failure, hubServer, noise, setEnv } from './support.js';

const WEIGHTS = noise(400_000);
const CONTENTS = { 'config.json': 'hello\n', 'model.safetensors': WEIGHTS };
const FILES = Object.keys(CONTENTS);
/** `echo hello | git hash-object --stdin` */
const CONFIG_BLOB = 'ce013625030ba8dba906f756967f9e9ca394464a';
const BLOBS = [CONFIG_BLOB, sha256(WEIGHTS)].sort();

const fetched = (name = 'me/codec', context = testContext()) => fetchModel(name, FILES, context);

async function published(t: TestContext) {
  const hub = await hubServer(t);
  const repo = hub.add('me/codec', { ...CONTENTS, 'sub/vocab.txt': 'words' }, { type: 'model' });
  const cache = join(hub.env.HF_HUB_CACHE, 'models--me--codec');
  return { hub, repo, cache, blobs: () => readdirSync(join(cache, 'blobs')).sort() };
}

const CHILD = [
  '--input-type=module',
  '-e',
  `import { fetchModel } from '${new URL('../../src/io/models/fetch.js', import.meta.url)}';
   const context = { signal: new AbortController().signal, log() {}, retried() {} };
   console.log((await fetchModel('me/codec', ${JSON.stringify(FILES)}, context)).checksum);`,
];

test('a download survives faults and lands in the standard layout', async (t) => {
  const { hub, repo, cache, blobs } = await published(t);
  hub.fail({ kind: 'cut', match: '/blobs/' }, { kind: 'expire', match: '/blobs/' }, { kind: 'throttle' });
  const { paths, revision } = await fetched();
  assert.equal(revision, repo.head.oid);
  assert.equal(readFileSync(join(cache, 'refs/main'), 'utf8'), revision);
  assert.equal(paths['config.json'], join(cache, 'snapshots', repo.head.oid, 'config.json'));
  assert.equal(readlinkSync(paths['config.json']), `../../blobs/${CONFIG_BLOB}`);
  assert.deepEqual(readFileSync(paths['model.safetensors']!), WEIGHTS);
  assert.deepEqual(blobs(), BLOBS);
  const nested = await fetchModel('me/codec', ['sub/vocab.txt'], testContext());
  assert.equal(readFileSync(nested.paths['sub/vocab.txt']!, 'utf8'), 'words');
});

test('the checksum follows the content, not the place or the commit', async (t) => {
  const { hub, repo } = await published(t);
  const first = await fetched();
  const folder = tempFolder();
  for (const [name, content] of Object.entries(CONTENTS)) writeFileSync(join(folder, name), content);
  assert.equal((await fetchModel(folder, FILES.toReversed(), testContext())).checksum, first.checksum);

  hub.requests.length = 0;
  repo.write({ 'README.md': 'edited' });
  const second = await fetched();
  assert.deepEqual([second.checksum, second.revision], [first.checksum, repo.head.oid]);
  assert.ok(!hub.requests.some(({ path }) => path.includes('/resolve/')));
  repo.write({ 'model.safetensors': noise(400_000, 2) });
  assert.notEqual((await fetched()).checksum, first.checksum);
});

test('a cache hit takes one request, or none when pinned or offline', async (t) => {
  const { hub } = await published(t);
  const model = await fetched();
  hub.requests.length = 0;
  assert.deepEqual(await fetched(), model);
  assert.deepEqual(await fetched(`me/codec@${model.revision}`), model);
  setEnv(t, { HF_HUB_OFFLINE: '1' });
  assert.deepEqual(await fetched(), model);
  await assert.rejects(fetched('me/other'), failure(ModelUnavailable, /HF_HUB_OFFLINE/));
  assert.equal(hub.requests.length, 1);
});

test('without the Hub, the cached copy is used, and any other model fails after a few tries', async (t) => {
  const { hub } = await published(t);
  const model = await fetched();
  await hub.close();
  const context = testContext();
  assert.deepEqual(await fetched('me/codec', context), model);
  assert.match(context.logs.join(), /cached copy/);
  assert.deepEqual(context.retries, []);
  await assert.rejects(fetched('me/other', context), failure(ModelUnavailable, /me\/other.*could not be downloaded/));
  assert.equal(context.retries.length, 4);
});

test('corrupt bytes never become a blob', async (t) => {
  const { repo, blobs } = await published(t);
  repo.head.tree.get('model.safetensors')!.bytes = noise(400_000, 2);
  await assert.rejects(fetched(), failure(ModelUnavailable, /model.safetensors.*checksum/));
  assert.deepEqual(blobs(), [CONFIG_BLOB]);
});

test('a wrong name says what is wrong', async (t) => {
  await published(t);
  await assert.rejects(fetched('./no/such/folder'), failure(RunError, /neither a folder nor a Hub name/));
  await assert.rejects(fetched('me/codec@a/../../b'), failure(RunError, /neither a folder nor a Hub name/));
  await assert.rejects(fetched(tempFolder()), failure(RunError, /has no config.json/));
  await assert.rejects(fetched('me/typo'), failure(ModelUnavailable, /404.*Check the name/));
  await assert.rejects(
    fetchModel('me/codec', ['a/b.bin'], testContext()),
    failure(ModelUnavailable, /has no a\/b.bin/),
  );
});

test('processes that start together download each file once, after one was killed halfway', async (t) => {
  const { hub, blobs } = await published(t);
  setEnv(t, { WAVEMILL_RETRY_SCALE: '1' });
  hub.fail({ kind: 'stall', match: '/blobs/' });
  const victim = spawn(process.execPath, CHILD, { stdio: 'inherit' });
  t.after(() => victim.kill());
  while (hub.faultCount === 0 && victim.exitCode === null) await sleep(10);
  victim.kill('SIGKILL');
  await once(victim, 'close');

  const results = await Promise.all([1, 2, 3].map(() => promisify(execFile)(process.execPath, CHILD)));
  const { checksum } = await fetched();
  assert.ok(results.every(({ stdout }) => stdout.trim() === checksum));
  assert.equal(hub.requests.filter(({ storage, fault }) => storage && !fault).length, 1);
  assert.deepEqual(blobs(), BLOBS);
});
