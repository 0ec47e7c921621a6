import { randomBytes } from 'node:crypto';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { seeded } from './random.js';

/**
 * `cut` closes the connection and `stall` goes silent, both within the body. `throttle` answers 429, `error` 503, and
 * `expire` redirects to a link that is refused.
 */
export const FAULT_KINDS = ['cut', 'stall', 'throttle', 'error', 'expire'] as const;
export type FaultKind = (typeof FAULT_KINDS)[number];

/** Where an `expire` fault redirects to. */
const EXPIRED = '/expired';

export interface Fault {
  kind: FaultKind;
  /** Strikes only requests whose `METHOD /decoded/path` contains or matches this. */
  match?: string | RegExp;
  /** How many requests it strikes: one unless told, and Infinity for all. */
  times?: number;
  /** For `cut` and `stall`: the bytes of the body that get through. Half unless told; -1 withholds the headers too. */
  after?: number;
  /** Also strikes the one-byte requests that size a file, which scripted `cut` and `stall` faults otherwise spare. */
  probes?: boolean;
  /** For `throttle` and `error`. */
  status?: number;
  headers?: Record<string, string>;
}

export interface RandomFaults {
  seed: number;
  /** The share of requests that are struck. */
  rate: number;
  kinds?: readonly FaultKind[];
}

export interface LoggedRequest {
  method: string;
  /** Decoded, without the query. */
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  /** Whether it went to the second origin, where redirects lead. */
  storage: boolean;
  /** From `performance.now()`. */
  time: number;
  status: number;
  /** Bytes of the answer's body that were sent. */
  bytes: number;
  fault?: FaultKind;
}

export interface Content {
  size: number;
  read(start: number, end: number): Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
}

export interface Answer {
  status: number;
  headers?: Record<string, string>;
  body?: Content;
  /** Leaves out Content-Length. */
  chunked?: boolean;
}

export type Handler = (request: LoggedRequest, body: Buffer) => Answer | Promise<Answer>;

export const inMemory = (bytes: Uint8Array): Content => ({
  size: bytes.length,
  *read(start, end) {
    for (let at = start; at < end; at += 65_536) yield bytes.subarray(at, Math.min(end, at + 65_536));
  },
});

/** Answers with the part of `content` that a Range header asks for. */
export function ranged(content: Content, range: string | undefined, headers: Record<string, string>): Answer {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(range ?? '') ?? [];
  if (!first && !last) return { status: 200, headers, body: content };
  const start = first ? Number(first) : Math.max(0, content.size - Number(last));
  const end = first && last ? Math.min(content.size, Number(last) + 1) : content.size;
  if (start >= end) return { status: 416, headers: { 'content-range': `bytes */${content.size}` } };
  return {
    status: 206,
    headers: { ...headers, 'content-range': `bytes ${start}-${end - 1}/${content.size}` },
    body: { size: end - start, read: (from, to) => content.read(start + from, start + to) },
  };
}

/** Two origins on loopback that log what they are asked and misbehave on demand. */
export abstract class FaultyServer {
  /** Such as `http://127.0.0.1:1234`. */
  url = '';
  /** The origin that signed links point to. */
  storageUrl = '';
  /** How long each answer is held back. */
  latencyMs = 0;
  readonly requests: LoggedRequest[] = [];
  /** How many faults of each kind have struck. */
  readonly faults: Record<FaultKind, number> = { cut: 0, stall: 0, throttle: 0, error: 0, expire: 0 };
  private script: Fault[] = [];
  private random?: RandomFaults & { next(): number };
  private readonly links = new Map<string, Handler>();
  private readonly servers = [false, true].map((storage) =>
    createServer((request, response) => this.serve(request, response, storage).catch(() => response.destroy())),
  );

  protected abstract answer(request: LoggedRequest, body: Buffer): Answer | Promise<Answer>;

  get faultCount(): number {
    return Object.values(this.faults).reduce((sum, count) => sum + count);
  }

  get bytesServed(): number {
    return this.requests.reduce((sum, request) => sum + request.bytes, 0);
  }

  /** Queues faults. A request is struck by the first that fits it. */
  fail(...faults: Fault[]): void {
    this.script.push(...faults.map((fault) => ({ ...fault })));
  }

  failRandomly(options: RandomFaults): void {
    this.random = { ...options, next: seeded(options.seed) };
  }

  /** Ends all faults, scripted and random. */
  heal(): void {
    this.script = [];
    this.random = undefined;
  }

  /** Starts listening; after `close`, on the same ports again. */
  async listen(): Promise<this> {
    const [url, storageUrl] = await Promise.all(
      this.servers.map(async (server, index) => {
        const port = Number([this.url, this.storageUrl][index]!.split(':')[2] ?? 0);
        await new Promise<void>((resolve) => server.listen(port, '127.0.0.1', resolve));
        return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
      }),
    );
    return Object.assign(this, { url, storageUrl });
  }

  async close(): Promise<void> {
    await Promise.all(
      this.servers.map((server) => new Promise((resolve) => server.close(resolve).closeAllConnections())),
    );
  }

  /** A signed link on the second origin. One for downloading works once. */
  protected link(path: string, handler: Handler): string {
    const signature = randomBytes(12).toString('hex');
    this.links.set(signature, handler);
    return `${this.storageUrl}${path.split('/').map(encodeURIComponent).join('/')}?signature=${signature}`;
  }

  private follow(request: LoggedRequest, body: Buffer): Answer | Promise<Answer> {
    const signature = request.query.get('signature') ?? '';
    const handler = this.links.get(signature);
    if (request.method === 'GET') this.links.delete(signature);
    return handler ? handler(request, body) : { status: 403 };
  }

  private pick({ method, path, headers, storage }: LoggedRequest): Fault | undefined {
    const line = `${method} ${path}`;
    const fits = ({ kind, match = '', times = 1, probes, after }: Fault) =>
      times > 0 &&
      (typeof match === 'string' ? line.includes(match) : match.test(line)) &&
      (kind !== 'expire' || storage || method === 'GET') &&
      ((kind !== 'cut' && kind !== 'stall') || probes || after === -1 || !this.spared(path, headers, storage));
    const scripted = this.script.find(fits);
    if (scripted) scripted.times = (scripted.times ?? 1) - 1;
    if (scripted || !this.random) return scripted;
    const { next, rate, kinds = FAULT_KINDS } = this.random;
    if (next() >= rate) return undefined;
    const fault = { kind: kinds[Math.floor(next() * kinds.length)]!, probes: true };
    return fits(fault) ? fault : undefined;
  }

  /** Requests whose answer has no body worth cutting. */
  private spared(path: string, headers: IncomingHttpHeaders, storage: boolean): boolean {
    return headers.range === 'bytes=0-0' || (!storage && this.redirects(path));
  }

  /** Whether a request for this path is sent on to the second origin. */
  protected abstract redirects(path: string): boolean;

  private async serve(incoming: IncomingMessage, response: ServerResponse, storage: boolean): Promise<void> {
    const { pathname, searchParams: query } = new URL(incoming.url!, 'http://localhost');
    const { method = 'GET', headers } = incoming;
    const path = decodeURIComponent(pathname);
    const request: LoggedRequest = {
      method,
      path,
      query,
      headers,
      storage,
      time: performance.now(),
      status: 0,
      bytes: 0,
    };
    this.requests.push(request);
    const body = Buffer.concat(await incoming.toArray());
    if (this.latencyMs > 0) await sleep(this.latencyMs);
    const fault = storage && path === EXPIRED ? undefined : this.pick(request);
    if (fault) this.faults[fault.kind]++;
    request.fault = fault?.kind;

    let answer: Answer;
    if (fault?.kind === 'throttle') answer = { status: 429, headers: fault.headers ?? { 'retry-after': '1' } };
    else if (fault?.kind === 'error') answer = { status: fault.status ?? 503, headers: fault.headers };
    else if (fault?.kind === 'expire' && storage) answer = { status: 403 };
    else if (fault?.kind === 'expire') {
      answer = { status: 302, headers: { location: `${this.storageUrl}${EXPIRED}?signature=${'0'.repeat(24)}` } };
    } else answer = await (storage ? this.follow(request, body) : this.answer(request, body));

    const content = answer.body ?? inMemory(new Uint8Array());
    const broken = fault?.kind === 'cut' || fault?.kind === 'stall';
    const share = this.random?.next() ?? 0.5;
    const length = broken ? Math.min(content.size - 1, fault.after ?? Math.floor(content.size * share)) : content.size;
    if (length >= 0) {
      request.status = answer.status;
      response.writeHead(answer.status, {
        ...(!answer.chunked && { 'content-length': content.size }),
        ...answer.headers,
      });
      if (broken) response.flushHeaders();
      async function* counted() {
        for await (const chunk of content.read(0, length)) {
          request.bytes += chunk.length;
          yield chunk;
        }
      }
      if (method !== 'HEAD' && length > 0)
        await pipeline(Readable.from(counted(), { highWaterMark: 1 }), response, { end: false });
    }
    if (!broken) response.end();
    else if (fault.kind === 'cut') setImmediate(() => response.socket?.end());
  }
}
