import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fetchModel } from '../../src/io/models/fetch.js';
import { hubStore } from '../../src/io/stores/hub.js';
import { testContext } from '../support/context.js';
import { tempFolder } from '../support/files.js';
import { sha256 } from '../support/hub-server-repo.js';
import { python } from '../support/python.js';
import { hubServer, noise, setEnv } from './support.js';

const client = async (args: string[], env?: NodeJS.ProcessEnv) =>
  JSON.parse(await python('test/io/hub_client.py', args, env));

test('huggingface_hub creates, uploads, lists and downloads through the stand-in', async (t) => {
  const hub = await hubServer(t, { partBytes: 100_000, pageSize: 2 });
  const files = {
    'data/parts.tar': noise(250_000),
    'data/whole é.tar': noise(1000),
    'notes.txt': Buffer.from('hello'),
  };
  const folder = tempFolder();
  mkdirSync(join(folder, 'data'));
  for (const [path, bytes] of Object.entries(files)) writeFileSync(join(folder, path), bytes);

  const { listed, notes, snapshot } = await client(['round_trip', 'me/set', folder]);
  assert.deepEqual(listed, ['.gitattributes', ...Object.keys(files)]);
  assert.equal(notes, 'hello');
  const store = hubStore({ repo: 'me/set', private: true }, testContext());
  for (const [path, bytes] of Object.entries(files)) {
    assert.equal(snapshot[path], sha256(bytes));
    assert.deepEqual(await store.read(path), bytes);
  }
  assert.equal(hub.repo('me/set')?.options.private, true);
  assert.ok(hub.requests.some(({ path }) => path.startsWith('/complete/')));
});

test('datasets loads the files that a card names, from what the store uploaded', async (t) => {
  await hubServer(t);
  const store = hubStore({ repo: 'me/codes', private: true }, testContext());
  await store.acquire();
  const card =
    '---\nconfigs:\n- config_name: default\n  data_files:\n  - split: train\n    path: data/*/*.parquet\n---\n';
  const add = [await store.stage('README.md', Buffer.from(card))];
  for (const [path, first] of Object.entries({ 'data/0/a.parquet': 1, 'data/1/b.parquet': 3, 'other.parquet': 5 })) {
    const local = join(tempFolder(), 'part.parquet');
    await client(['write_parquet', local, String(first)]);
    add.push(await store.stage(path, readFileSync(local)));
  }
  await store.commit({ add, remove: [], message: 'Add' });
  const ids = [1, 2, 3, 4];
  assert.deepEqual(await client(['load', 'me/codes']), [ids, ids]);
});

test('the model cache is shared with Python in both directions', async (t) => {
  const hub = await hubServer(t);
  const contents = { 'config.json': '{}', 'model.safetensors': noise(100_000) };
  const files = Object.keys(contents);
  for (const name of ['me/ours', 'me/theirs']) hub.add(name, contents, { type: 'model' });
  const ours = await fetchModel('me/ours', files, testContext());
  const theirPaths = await client(['download', 'me/theirs', ...files]);

  await hub.close();
  setEnv(t, { HF_HUB_OFFLINE: '1' });
  assert.deepEqual(await client(['download', 'me/ours', ...files]), Object.values(ours.paths));
  const theirs = await fetchModel('me/theirs', files, testContext());
  assert.deepEqual(Object.values(theirs.paths), theirPaths);
  assert.equal(theirs.checksum, ours.checksum);
});
