import assert from 'node:assert/strict';
import { test } from 'node:test';
import { OptionError, RunError, ShardError } from '../../src/core/errors.js';
import { inputOptions, listInputs } from '../../src/io/inputs/inputs.js';
import { redact } from '../../src/io/redact.js';
import { testContext } from '../support/context.js';
import { failure, fileServer, namesOf, noise, readAll, setEnv } from './support.js';

const BYTES = noise(1000);

test('thousands of URLs are sized with one byte each', async (t) => {
  const names = Array.from({ length: 2000 }, (_, index) => `${String(index).padStart(4, '0')}.tar`);
  const server = await fileServer(t, new Map(names.map((name) => [`set/${name}`, BYTES])));
  setEnv(t, { WAVEMILL_RETRY_SCALE: '1' });
  const files = await listInputs({ files: `${server.url}/set/{0000..1999}.tar` }, testContext());
  assert.deepEqual(
    files.map(({ name }) => name),
    names,
  );
  assert.ok(files.every(({ size, version }) => size === 1000 && version));
  assert.equal(server.bytesServed, 2000);
});

test('names hold no host or query, differ, and outlast a new signature', async (t) => {
  const files = { 'x/a.tar': BYTES, 'x/y/é #1 5%.tar': BYTES };
  const [one, two] = [await fileServer(t, files), await fileServer(t, files)];
  for (const sig of ['old', 'new']) {
    const urls = [`${one.url}/x/a.tar?id=1&sig=${sig}`, `${one.url}/x/a.tar?id=2&sig=${sig}`, `${two.url}/x/a.tar`];
    const odd = [`${one.url}/x/y/é #1 5%.tar`, `${one.url}/x/y/%C3%A9%20%231%205%25.tar`];
    assert.deepEqual(await namesOf([...urls, ...urls, ...odd]), ['a.tar', 'a~2.tar', 'a~3.tar', 'y/é #1 5%.tar']);
  }
});

test('headers and logins go to the named origin only', async (t) => {
  const require = { 'x-key': 'key-value', authorization: `Basic ${btoa('me:p@ss word')}` };
  const server = await fileServer(t, { 'a.tar': BYTES }, { redirect: true, require });
  const files = `${server.url.replace('//', '//me:p%40ss%20word@')}/a.tar`;
  const options = { files, headers: { 'X-Key': { env: 'TEST_KEY' } } };
  await assert.rejects(listInputs(options, testContext()), failure(OptionError, /TEST_KEY.*is not set/));
  setEnv(t, { TEST_KEY: 'key\nvalue' });
  await assert.rejects(listInputs(options, testContext()), failure(OptionError, /TEST_KEY.*holds a character/));
  setEnv(t, { TEST_KEY: 'key-value', HF_TOKEN: 'hf_forTheHubOnly' });
  assert.deepEqual(await readAll((await listInputs(options, testContext()))[0]!), BYTES);
  const elsewhere = server.requests.filter(({ storage }) => storage);
  assert.equal(elsewhere.length, 2);
  assert.ok(elsewhere.every(({ headers }) => !headers['x-key'] && !headers.authorization));
  assert.equal(redact('key-value'), '***');
});

test('the schema takes no header value, and no header of ours', () => {
  const accepts = (headers: unknown) => inputOptions.headers.safeParse(headers).success;
  assert.ok(accepts({ Authorization: { env: 'MY_TOKEN' } }));
  for (const bad of [{ A: 'x' }, { A: { env: 'Bearer x' } }, { Range: { env: 'X' } }, { 'A b': { env: 'X' } }])
    assert.ok(!accepts(bad));
});

test('401, 403 and 404 end the run at once, with a remedy and no secret', async (t) => {
  const server = await fileServer(t, { 'a.tar': BYTES });
  const files = `${server.url.replace('//', '//me:hunter2@')}/a.tar?sig=abc`;
  const [file] = await listInputs({ files }, testContext());
  for (const status of [401, 403, 404]) {
    for (const act of [() => namesOf(files), () => readAll(file!)]) {
      server.requests.length = 0;
      server.fail({ kind: 'error', status });
      const error = await act().catch((caught) => caught);
      assert.ok(error instanceof RunError && !(error instanceof ShardError));
      assert.match(error.message, new RegExp(`/a.tar: .*${status}.*(Check the address|may have expired)`));
      assert.doesNotMatch(error.message, /hunter2|abc/);
      assert.equal(server.requests.length, 1);
    }
  }
  await assert.rejects(namesOf(`${server.url}/*.tar`), /takes no globs/);
  await assert.rejects(namesOf('http://me:hunter2@:x/a?sig=abc'), { message: 'http://:x/a is not a valid URL' });
});

test('a closed port fails after a few tries, however many files it should hold', async (t) => {
  const server = await fileServer(t, {});
  await server.close();
  const context = testContext();
  await assert.rejects(
    listInputs({ files: `${server.url}/{1..5000}.tar` }, context),
    failure(RunError, /cannot reach.*ECONNREFUSED/),
  );
  assert.ok(context.retries.length <= 32 * 4);
});

test('a file that does not answer is listed as unknown beside those that do', async (t) => {
  const server = await fileServer(t, { '1.tar': BYTES, '2.tar': BYTES });
  server.fail({ kind: 'error', match: '2.tar', times: Infinity });
  const context = testContext();
  const [good, bad] = await listInputs({ files: `${server.url}/{1..2}.tar` }, context);
  assert.deepEqual([good!.size, bad!.size, bad!.version], [1000, null, null]);
  assert.match(context.logs.at(-1)!, /1 of 2 files do not answer.*2.tar.*503/);
  await assert.rejects(readAll(bad!), failure(ShardError, /2.tar.*503.*gave up/));
  server.heal();
  assert.deepEqual(await readAll(bad!), BYTES);
});
