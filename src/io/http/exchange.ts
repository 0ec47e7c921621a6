import { setMaxListeners } from 'node:events';
import { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { codeOf, messageOf, RunError } from '../../core/errors.js';
import { redact } from '../redact.js';
import { originOf, scaled, Transient } from './retry.js';

/** However far waits are scaled down, a busy machine must not look like a silent server. */
const SHORTEST_STALL_MS = 250;
const UPLOAD_SLICE = 256 * 1024;
/** Errors of a connection that did come about. */
const CUTS = new Set(['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE', 'UND_ERR_RES_CONTENT_LENGTH_MISMATCH']);

export interface Message {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body?: Uint8Array;
  /** How long the server may stay silent while we wait for it. */
  stallSeconds: number;
  signal: AbortSignal;
}

/** An answer whose body must be read or closed. */
export interface Reply {
  status: number;
  headers: Record<string, string | undefined>;
  /** As sent, never decompressed. Throws a `Transient` when it is cut or stalls. */
  body: AsyncIterable<Uint8Array>;
  close(): void;
}

let agent: Promise<Dispatcher> | undefined;

async function createAgent(): Promise<Dispatcher> {
  const { EnvHttpProxyAgent } = await import('undici');
  try {
    // Many proxies allow CONNECT to port 443 only, so plain HTTP is forwarded. Silence is timed below.
    return new EnvHttpProxyAgent({ proxyTunnel: false, headersTimeout: 0, bodyTimeout: 0 });
  } catch {
    throw new RunError('HTTP_PROXY or HTTPS_PROXY is not a proxy address. Write it like http://proxy.example:3128');
  }
}

function networkFailure(error: unknown): Transient {
  if (error instanceof Transient) return error;
  const code = codeOf(error);
  if (CUTS.has(code)) return new Transient('network', 'the connection was cut');
  return new Transient('network', redact(messageOf(error).trim() || code), { unreachable: true });
}

/** One request and its answer, with no redirect and no retry. */
export async function exchange({ url, method, headers, body, stallSeconds, signal }: Message): Promise<Reply> {
  agent ??= createAgent();
  const dispatcher = await agent;
  const { request } = await import('undici');
  const stallMs = Math.max(SHORTEST_STALL_MS, scaled(stallSeconds));
  signal.throwIfAborted();

  const controller = new AbortController();
  let interrupt: (reason: unknown) => void;
  let timer: NodeJS.Timeout | undefined;
  const close = () => {
    signal.removeEventListener('abort', stop);
    controller.abort('closed');
  };
  const stop = () => {
    interrupt(signal.reason);
    close();
  };

  /** The clock runs only in here, so a slow consumer is never taken for a silent server. */
  async function awaited<T>(pending: Promise<T>): Promise<T> {
    try {
      return await new Promise<T>((resolve, reject) => {
        interrupt = reject;
        // After the event loop was blocked, timers run before the bytes that arrived meanwhile are seen.
        const stall = () => setImmediate(() => reject(new Transient('stalled', 'the server went silent')));
        timer = setTimeout(stall, stallMs);
        pending.then(resolve, reject);
      });
    } catch (error) {
      close();
      signal.throwIfAborted();
      throw networkFailure(error);
    } finally {
      clearTimeout(timer);
      timer = undefined;
    }
  }

  function* slices(bytes: Uint8Array) {
    for (let at = 0; at < bytes.length; at += UPLOAD_SLICE) {
      timer?.refresh();
      yield bytes.subarray(at, at + UPLOAD_SLICE);
    }
  }

  setMaxListeners(0, signal);
  signal.addEventListener('abort', stop);
  const response = await awaited(
    request(url, {
      dispatcher,
      method,
      headers: { ...headers, ...(body && { 'content-length': String(body.length) }) },
      body: body && Readable.from(slices(body), { highWaterMark: 1 }),
      signal: controller.signal,
    }),
  );
  originOf(url).answered = true;
  // A failure while nobody reads is thrown by the next read.
  response.body.on('error', () => {});

  async function* chunks(): AsyncGenerator<Uint8Array> {
    const iterator = response.body[Symbol.asyncIterator]();
    try {
      for (;;) {
        signal.throwIfAborted();
        const next = await awaited(iterator.next());
        if (next.done) return;
        yield next.value;
      }
    } finally {
      close();
    }
  }

  const entries = Object.entries(response.headers).map(([name, value]) => [name, [value].flat().join(', ')]);
  return { status: response.statusCode, headers: Object.fromEntries(entries), body: chunks(), close };
}
