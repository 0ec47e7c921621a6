import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { digest } from '../../core/hash.js';

/** Serves the named files of the bundled sample on loopback, with byte ranges. */
export async function serveSample(names: string[]): Promise<{ url: string; close(): void }> {
  const files = new Map<string | undefined, Buffer>();
  for (const name of names)
    files.set(`/${name}`, await readFile(new URL(`../../../../sample/${name}`, import.meta.url)));
  const server = createServer((request, response) => {
    const file = files.get(request.url);
    if (!file) return void response.writeHead(404).end();
    const [ranged, first = 0, last] = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? '') ?? [];
    const body = file.subarray(Number(first), last ? Number(last) + 1 : undefined);
    response.setHeader('etag', `"${digest(file)}"`);
    if (ranged) response.setHeader('content-range', `bytes ${first}-${Number(first) + body.length - 1}/${file.length}`);
    response.writeHead(ranged ? 206 : 200, { 'content-length': body.length }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
