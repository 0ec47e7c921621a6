import assert from 'node:assert/strict';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type TestContext, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { ShardError } from '../../src/core/errors.js';
import { requestedWait } from '../../src/io/http/send.js';
import { listInputs } from '../../src/io/inputs/inputs.js';
import { testContext } from '../support/context.js';
import type { FileServerOptions } from '../support/file-server.js';
import { failure, fileServer, noise, readAll, setEnv, signal } from './support.js';

const BYTES = noise(300_000);

async function served(t: TestContext, options?: FileServerOptions, bytes: Uint8Array = BYTES) {
  const files = new Map([['a.tar', bytes]]);
  const server = await fileServer(t, files, options);
  const context = testContext();
  const [file] = await listInputs({ files: `${server.url}/a.tar?sig=secret` }, context);
  server.requests.length = 0;
  return { server, files, context, file: file! };
}

/** For behaviour too odd to build into the file server. */
async function servedBy(t: TestContext, listener: RequestListener) {
  const server = createServer(listener);
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  t.after(() => server.close().closeAllConnections());
  const files = `http://127.0.0.1:${(server.address() as AddressInfo).port}/a.tar`;
  return (await listInputs({ files }, testContext()))[0]!;
}

test('a cut or stalled body resumes at its offset', async (t) => {
  const { server, file, context } = await served(t);
  server.fail(
    { kind: 'cut', after: 700 },
    { kind: 'cut', after: 0 },
    { kind: 'stall', after: 324 },
    { kind: 'stall', after: -1 },
  );
  assert.deepEqual(await readAll(file), BYTES);
  assert.deepEqual(
    server.requests.map(({ headers }) => headers.range),
    [0, 700, 700, 1024, 1024].map((at) => `bytes=${at}-`),
  );
  assert.deepEqual(context.retries, ['network', 'network', 'stalled', 'stalled']);
});

test('progress renews the tries, and without it they run out', async (t) => {
  const { server, file, context } = await served(t);
  server.fail({ kind: 'cut', after: 1000, times: 60 });
  assert.deepEqual(await readAll(file), BYTES);
  server.fail({ kind: 'cut', after: 0, times: Infinity });
  await assert.rejects(readAll(file), failure(ShardError, /a.tar: the connection was cut; gave up/));
  assert.match(context.logs.join(), /trying again in \d+ s/);
  assert.doesNotMatch(context.logs.join(), /secret/);
});

test('a server that is gone for two minutes is waited for', async (t) => {
  const { server, file } = await served(t);
  setEnv(t, { WAVEMILL_RETRY_SCALE: '0.005' });
  await server.close();
  const [bytes] = await Promise.all([readAll(file), sleep(120 * 5).then(() => server.listen())]);
  assert.deepEqual(bytes, BYTES);
});

test('a slow consumer is no stall, but a server that fell silent meanwhile is', async (t) => {
  const bytes = noise(6_000_000);
  const { server, file, context } = await served(t, {}, bytes);
  server.fail({ kind: 'stall', after: 5_000_000 });
  const chunks: Uint8Array[] = [];
  for await (const chunk of file.stream(0, signal)) if (chunks.push(chunk) <= 2) await sleep(400);
  assert.ok(Buffer.concat(chunks).equals(bytes));
  assert.deepEqual(
    server.requests.map(({ headers }) => headers.range),
    ['bytes=0-', 'bytes=5000000-'],
  );
  assert.deepEqual(context.retries, ['stalled']);
});

test('an expired link is resolved again, a bounded number of times', async (t) => {
  const { server, file, context } = await served(t, { redirect: true });
  server.fail({ kind: 'cut' }, { kind: 'expire', times: 2 });
  assert.deepEqual(await readAll(file), BYTES);
  assert.deepEqual(context.retries.toSorted(), ['expired', 'expired', 'network']);
  server.fail({ kind: 'expire', times: Infinity });
  await assert.rejects(readAll(file), failure(ShardError, /403 Forbidden to the download link; gave up/));
});

test('one 429 holds back every reader of the origin', async (t) => {
  const { server, file, context } = await served(t);
  setEnv(t, { WAVEMILL_RETRY_SCALE: '0.1' });
  server.fail({ kind: 'throttle', headers: { ratelimit: '"resolvers";r=0;t=2' } });
  const first = readAll(file);
  while (context.retries.length === 0) await sleep(1);
  for (const bytes of await Promise.all([first, readAll(file), readAll(file), readAll(file)]))
    assert.deepEqual(bytes, BYTES);
  const [throttled, ...rest] = server.requests;
  assert.ok(rest.every(({ time }) => time - throttled!.time >= 199));
  assert.deepEqual(context.retries, ['throttled']);
});

test('the wait that a server asks for', () => {
  const date = 'Wed, 01 Jan 2025 00:00:00 GMT';
  assert.equal(requestedWait({ 'retry-after': '7' }, ''), 7);
  assert.equal(requestedWait({ date, 'retry-after': 'Wed, 01 Jan 2025 00:01:30 GMT' }, ''), 90);
  assert.equal(requestedWait({ ratelimit: '"api";r=12;t=250, "resolvers";r=0;t=31' }, ''), 31);
  assert.equal(requestedWait({ ratelimit: '"api";r=0;t=271' }, 'You can retry this action in about 1 hour.'), 3600);
  assert.equal(requestedWait({}, 'Retry after 5 seconds. You can retry this action in 23 minutes'), 1380);
  assert.equal(requestedWait({ 'retry-after': 'soon' }, ''), 0);
});

test('endless throttling ends the shard', async (t) => {
  const { server, file } = await served(t);
  server.fail({ kind: 'throttle', headers: { 'retry-after': '86400' } });
  await assert.rejects(readAll(file), failure(ShardError, /429.*wait of 1440 min/));
});

for (const validator of ['etag', 'weak', 'none'] as const) {
  test(`a file that changes between two requests is noticed (validator: ${validator})`, async (t) => {
    const { server, files, file } = await served(t, { validator });
    server.fail({ kind: 'cut' });
    const reading = async () => {
      for await (const _ of file.stream(0, signal))
        files.set('a.tar', noise(validator === 'none' ? 300_001 : 300_000, 2));
    };
    await assert.rejects(reading(), failure(ShardError, /changed/));
    await assert.rejects(file.range(0, 10, signal), failure(ShardError, /changed/));
  });
}

test('Last-Modified is the version where there is no ETag', async (t) => {
  const headers = { 'last-modified': 'Wed, 01 Jan 2025 00:00:00 GMT' };
  const { file } = await served(t, { validator: 'none', headers });
  assert.equal(file.version, headers['last-modified']);
  headers['last-modified'] = 'Thu, 02 Jan 2025 00:00:00 GMT';
  await assert.rejects(readAll(file), failure(ShardError, /changed/));
});

for (const chunked of [false, true]) {
  test(`a server without ranges gives the right bytes (chunked: ${chunked})`, async (t) => {
    const { server, file, context } = await served(t, { ignoreRanges: true, chunked });
    assert.equal(file.size, chunked ? null : 300_000);
    server.fail({ kind: 'cut', after: 200_000 }, { kind: 'cut', after: 50 });
    assert.deepEqual(await readAll(file, 1234), BYTES.subarray(1234));
    assert.equal(context.logs.filter((line) => line.includes('ignores byte ranges')).length, 1);
    assert.deepEqual(Buffer.from(await file.range(70_000, 70_010, signal)), BYTES.subarray(70_000, 70_010));
    await assert.rejects(readAll(file, 300_001), failure(ShardError, /outside the file/));
  });
}

test('ranges of a large file are refused where the server ignores them', async (t) => {
  const { file } = await served(t, { ignoreRanges: true }, Buffer.alloc(33 * 2 ** 20));
  await assert.rejects(file.range(8, 16, signal), failure(ShardError, /ignores byte ranges.*Download the file/));
});

test('short parts are joined, even under status 200, and wrong parts refused', async (t) => {
  let shift = 0;
  const file = await servedBy(t, (request, response) => {
    const start = Number(/\d+/.exec(request.headers.range!)) + shift;
    const part = BYTES.subarray(start, start + 70_000);
    response.writeHead(200, { 'content-range': `bytes ${start}-${start + part.length - 1}/300000` }).end(part);
  });
  assert.deepEqual(await readAll(file), BYTES);
  shift = -5;
  assert.deepEqual(await readAll(file, 100), BYTES.subarray(100));
  shift = 5;
  await assert.rejects(readAll(file), failure(ShardError, /other bytes/));
});

test('a redirect loop is an error', async (t) => {
  await assert.rejects(
    servedBy(t, (_, response) => response.writeHead(302, { location: '/a.tar' }).end()),
    /redirects/,
  );
});

test('content is never decompressed, and an empty file is empty', async (t) => {
  const zipped = gzipSync(BYTES);
  const { server, file } = await served(t, { headers: { 'content-encoding': 'gzip' } }, zipped);
  assert.deepEqual(await readAll(file), zipped);
  assert.equal(server.requests[0]!.headers['accept-encoding'], 'identity');
  const { file: empty } = await served(t, {}, new Uint8Array());
  assert.deepEqual([empty.size, (await readAll(empty)).length], [0, 0]);
});

test('aborting interrupts a stall and a wait', async (t) => {
  for (const fault of [{ kind: 'stall' }, { kind: 'throttle', headers: { 'retry-after': '600' } }] as const) {
    const { server, file } = await served(t);
    setEnv(t, { WAVEMILL_RETRY_SCALE: '1' });
    server.fail(fault);
    const stop = new AbortController();
    setTimeout(() => stop.abort(new Error('stopped')), 50);
    await assert.rejects(file.range(0, 300_000, stop.signal), { message: 'stopped' });
  }
});

test('hundreds of random faults change no byte', async (t) => {
  const { server, file } = await served(t, { redirect: true });
  server.failRandomly({ seed: 3, rate: 0.3 });
  const reader = async (start: number) => {
    assert.deepEqual(await readAll(file, start), BYTES.subarray(start));
    assert.deepEqual(Buffer.from(await file.range(start, start + 9000, signal)), BYTES.subarray(start, start + 9000));
  };
  await Promise.all(Array.from({ length: 120 }, (_, index) => reader(index * 2003)));
  assert.ok(server.faultCount >= 200 && Object.values(server.faults).every((count) => count > 0));
});
