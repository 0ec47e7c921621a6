import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { type TestContext, test } from 'node:test';
import { RunError } from '../../src/core/errors.js';
import { Conflict, type Store } from '../../src/core/store.js';
import { hubStore, repoId } from '../../src/io/stores/hub.js';
import { testContext } from '../support/context.js';
import { type HubOptions, TOKENS } from '../support/hub-server.js';
import { failure, hubServer, noise, setEnv } from './support.js';

const NAME = 'me/codes';
const open = (context = testContext()) => hubStore({ repo: NAME, private: true }, context);

async function acquired(t: TestContext, options?: HubOptions) {
  const hub = await hubServer(t, options);
  const context = testContext();
  const store = open(context);
  await store.acquire();
  return { hub, context, store, repo: hub.repo(NAME)! };
}

async function put(store: Store, path: string, bytes: Uint8Array = noise(100)): Promise<void> {
  await store.commit({ add: [await store.stage(path, bytes)], remove: [], message: `Add ${path}` });
}

test('a repository id is owner/name', () => {
  for (const id of ['a/b', 'amphion/Emilia-Dataset', 'x_1/v1.0']) assert.ok(repoId.safeParse(id).success, id);
  for (const id of ['a', 'a/b/c', '../b', 'a/b--c', 'a/b?x', 'a/ b', 'a/b\n'])
    assert.ok(!repoId.safeParse(id).success, id);
});

test('a missing repository reads as empty and is created private', async (t) => {
  const hub = await hubServer(t);
  const store = open();
  assert.deepEqual(await store.list(''), []);
  assert.equal(await store.read('README.md'), undefined);
  assert.equal(hub.repo(NAME), undefined);
  await store.acquire();
  assert.equal(hub.repo(NAME)?.options.private, true);
  assert.deepEqual(await store.list(''), []);
  await hubStore({ repo: 'me/open', private: false }, testContext()).acquire();
  assert.equal(hub.repo('me/open')?.options.private, false);
});

test('an existing repository is left as it is', async (t) => {
  const hub = await hubServer(t);
  const repo = hub.add(NAME, { 'README.md': 'mine' });
  await open().acquire();
  assert.equal(repo.commits.length, 2);
  assert.ok(hub.requests.every(({ method }) => method === 'GET'));
});

test('creating survives a lost answer and a rival', async (t) => {
  const hub = await hubServer(t);
  hub.fail({ kind: 'cut', match: 'repos/create' });
  await Promise.all([open().acquire(), open().acquire()]);
  assert.equal(hub.repo(NAME)?.commits.length, 1);
});

test('a token that cannot write fails at acquire', async (t) => {
  const hub = await hubServer(t);
  setEnv(t, { HF_TOKEN: '' });
  await assert.rejects(open().acquire(), failure(RunError, /write access.*HF_TOKEN/));
  setEnv(t, { HF_TOKEN: 'hf_revoked' });
  await assert.rejects(open().acquire(), failure(RunError, /401.*token was not accepted/));
  setEnv(t, { HF_TOKEN: TOKENS.read });
  await assert.rejects(open().acquire(), failure(RunError, /403.*write token.*permissions/));
  hub.add(NAME);
  await assert.rejects(open().acquire(), failure(RunError, /403.*write token.*permissions/));
});

test('blobs go up when staged, and one commit shows them all', async (t) => {
  const { hub, store, repo } = await acquired(t, { partBytes: 50_000, pageSize: 2 });
  const files = new Map([
    ['README.md', Buffer.from('# Über')],
    ['data/0/in parts #1 100%.parquet', noise(170_000)],
    ['data/0/whole.parquet', noise(30_000, 2)],
    ['empty.json', Buffer.alloc(0)],
  ]);
  const add = await Promise.all([...files].map(([path, bytes]) => store.stage(path, bytes)));
  assert.equal(repo.blobs.size, 2);
  assert.equal(repo.commits.length, 1);
  assert.ok(JSON.stringify(add).length < 1000);

  await store.commit({ add, remove: [], message: 'Add' });
  assert.equal(repo.commits.length, 2);
  for (const reader of [store, open()]) {
    assert.deepEqual(await reader.list(''), [...files.keys()]);
    assert.deepEqual(await reader.list('data'), [...files.keys()].slice(1, 3));
    assert.deepEqual(await reader.list('absent'), []);
    for (const [path, bytes] of files) assert.deepEqual(await reader.read(path), bytes);
  }
  await store.commit({ add: [], remove: ['README.md'], message: 'Remove' });
  assert.equal(await store.read('README.md'), undefined);
  assert.ok(hub.requests.every(({ storage, headers }) => storage === !headers.authorization));
  assert.deepEqual(readdirSync(hub.env.HF_HOME), []);
});

test('a blob that the client hashes as a stream arrives whole', async (t) => {
  const { store, repo } = await acquired(t);
  const bytes = noise(11_000_003).subarray(2);
  await put(store, 'large.parquet', bytes);
  assert.ok(bytes.equals(repo.files.get('large.parquet')!));
});

test('reads stay at one head until a conflict, and staged files outlive it', async (t) => {
  const { store, repo } = await acquired(t);
  const change = { add: [await store.stage('a.parquet', noise(100))], remove: [], message: 'Add' };
  repo.write({ 'README.md': 'theirs' });
  assert.deepEqual(await store.list(''), []);
  await assert.rejects(store.commit(change), Conflict);
  assert.equal(String(await store.read('README.md')), 'theirs');
  await store.commit(change);
  assert.deepEqual(await store.list(''), ['README.md', 'a.parquet']);
});

test('what the store has listed or written as text is not asked for again, until a conflict', async (t) => {
  const { hub, store, repo } = await acquired(t);
  const write = async (path: string, text: string, remove: string[] = []) =>
    store.commit({ add: [await store.stage(path, text)], remove, message: 'Write' });
  const read = (...paths: string[]) => Promise.all(paths.map(async (path) => (await store.read(path))?.toString()));
  await store.list('');
  await write('a.md', 'one');
  await write('b.md', 'two', ['a.md']);
  const { length } = hub.requests;
  assert.deepEqual(await read('a.md', 'b.md', 'c.md'), [undefined, 'two', undefined]);
  assert.equal(hub.requests.length, length);

  await put(store, 'b.md', Buffer.from('bytes'));
  assert.deepEqual(await read('b.md'), ['bytes']);
  await write('b.md', 'ours');
  repo.write({ 'b.md': 'theirs', 'c.md': 'new' });
  await assert.rejects(write('d.md', 'late'), Conflict);
  assert.deepEqual(await read('b.md', 'c.md', 'd.md'), ['theirs', 'new', undefined]);
});

test('of two writers at once, one commits and the other gets a conflict', async (t) => {
  const { store, repo } = await acquired(t);
  const other = open();
  await other.acquire();
  const results = await Promise.allSettled([put(store, 'a.json'), put(other, 'b.json')]);
  const reasons = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
  assert.deepEqual(
    reasons.map((reason) => reason instanceof Conflict),
    [true],
  );
  assert.equal(repo.commits.length, 2);
});

for (const how of ['500', 'cut', 'stall'] as const) {
  test(`a commit that lands but ends in a ${how} is not repeated`, async (t) => {
    const { hub, store, repo } = await acquired(t);
    if (how === '500') hub.lostCommitAnswers = 1;
    else hub.fail({ kind: how, match: '/commit/', after: -1 });
    await assert.rejects(put(store, 'a.parquet'), Conflict);
    assert.deepEqual(await store.list(''), ['a.parquet']);
    assert.equal(repo.commits.length, 2);
  });
}

test('a commit that did not land is sent again, a bounded number of times', async (t) => {
  const { hub, store, repo } = await acquired(t);
  hub.fail({ kind: 'error', match: '/commit/', times: 3 }, { kind: 'error', match: '/commit/', status: 409 });
  await put(store, 'a.parquet');
  assert.equal(repo.commits.length, 2);
  hub.fail({ kind: 'error', match: '/commit/', times: Infinity });
  await assert.rejects(put(store, 'b.parquet'), failure(RunError, /503.*gave up/));
});

test('twenty commits get through a quota of three a window', async (t) => {
  const { store, repo, context } = await acquired(t, { commitQuota: { commits: 3, windowMs: 150 } });
  for (let shard = 0; shard < 20; shard++) await put(store, `${shard}.parquet`, noise(100, shard));
  assert.equal(repo.commits.length, 21);
  assert.equal(repo.blobs.size, 20);
  assert.ok(context.retries.includes('throttled'));
});

test('the hour in the message outweighs the header, and reading goes on meanwhile', async (t) => {
  await hubServer(t, { commitQuota: { commits: 1, windowMs: 3_600_000 } });
  const stop = new AbortController();
  const context = testContext(stop.signal);
  const store = open(context);
  await store.acquire();
  await put(store, 'a.json');
  const told = new Promise((resolve) => Object.assign(context, { log: resolve }));
  const waiting = put(store, 'b.json');
  assert.match(String(await told), /429.*trying again in 60 min/);
  assert.deepEqual(await store.list(''), ['a.json']);
  stop.abort(new Error('stopped'));
  await assert.rejects(waiting, /stopped/);
});

test('an upload gets new links when they expire or its completion is lost', async (t) => {
  const { hub, store, repo, context } = await acquired(t, { partBytes: 1000 });
  hub.fail({ kind: 'expire', match: 'PUT' }, { kind: 'cut', match: '/complete/' });
  await put(store, 'a.parquet', noise(3500));
  assert.deepEqual(repo.files.get('a.parquet'), noise(3500));
  assert.deepEqual(context.retries, ['expired', 'network', 'expired']);
});

test('random faults at every step lose and repeat nothing', async (t) => {
  const hub = await hubServer(t, { partBytes: 20_000 });
  hub.failRandomly({ seed: 5, rate: 0.15, kinds: ['cut', 'throttle', 'error', 'expire'] });
  const store = open();
  await store.acquire();
  for (let shard = 0; shard < 20; shard++) {
    const bytes = noise(3000 * (shard + 1), shard);
    await put(store, `${shard}.parquet`, bytes).catch((error) => assert.ok(error instanceof Conflict, error));
    assert.deepEqual(await store.read(`${shard}.parquet`), bytes);
  }
  assert.equal(hub.repo(NAME)?.commits.length, 21);
  assert.ok(hub.faultCount > 10);
});
