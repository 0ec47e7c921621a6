import assert from 'node:assert/strict';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { test } from 'node:test';
import { listInputs } from '../../src/io/inputs/inputs.js';
import { testContext } from '../support/context.js';
import { fileServer, hubServer, namesOf, noise, readAll, setEnv } from './support.js';

// Proxies are read from the environment once, so this test has a process to itself.
test('requests go through the proxy, except to hosts in NO_PROXY', async (t) => {
  const bytes = noise(100_000);
  const direct = await fileServer(t, { 'a.tar': bytes });
  const hub = await hubServer(t);
  hub.add('me/set', { 'a.tar': bytes });

  const seen: string[] = [];
  const proxy = createServer((incoming, response) => {
    const { url = '', method, headers } = incoming;
    seen.push(`${new URL(url).origin} ${headers['proxy-authorization']}`);
    incoming.pipe(
      request(url, { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
      ),
    );
  });
  await new Promise<void>((resolve) => proxy.listen(0, '127.0.0.1', resolve));
  t.after(() => proxy.close().closeAllConnections());
  const address = `http://me:pw@127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  setEnv(t, { http_proxy: address, no_proxy: new URL(direct.url).host });

  assert.deepEqual(await namesOf(`${direct.url}/a.tar`), ['a.tar']);
  const [file] = await listInputs({ files: 'hf://datasets/me/set/*.tar' }, testContext());
  assert.deepEqual(await readAll(file!), bytes);
  assert.deepEqual(
    seen,
    [hub.url, hub.url, hub.url, hub.storageUrl].map((url) => `${url} Basic ${btoa('me:pw')}`),
  );
});
