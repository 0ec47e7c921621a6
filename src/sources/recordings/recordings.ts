import pLimit from 'p-limit';
import type { Piscina } from 'piscina';
import type { Audio } from '../../core/clip.js';
import type { Context } from '../../core/context.js';
import { messageOf, Rejection } from '../../core/errors.js';
import { decodeSeconds } from '../../core/limits.js';
import type { Reply, Task } from './worker.js';

const THREADS = 2;
/** Besides the one recording that each open shard is cutting. */
const KEPT = { bytes: 512 * 2 ** 20, count: 256 };
const LONG_BYTES = 16 * 2 ** 20;

export interface Recording extends Audio {
  path: string;
}

type Fetch = () => Promise<{ bytes: Uint8Array; path: string }>;

/** Decodes long recordings off the main thread, and keeps the latest for the rows that cut them. */
export class Recordings {
  private workers?: Promise<Piscina>;
  private readonly turns = pLimit(THREADS);
  /** The least recently used first. */
  private readonly kept = new Map<string, { recording: Promise<Recording>; bytes: number }>();
  private readonly dropped = new Set<string>();
  private warned = false;

  constructor(
    private readonly channel: number | undefined,
    private readonly context: Context,
  ) {}

  /** Takes over `bytes`, which must fill their buffer. */
  decode(bytes: Uint8Array, signal: AbortSignal): Promise<Audio> {
    this.workers ??= import('piscina').then(({ Piscina }) => {
      const filename = new URL('./worker.js', import.meta.url).href;
      const options = {
        filename,
        minThreads: 0,
        maxThreads: THREADS,
        idleTimeout: 60_000,
        atomics: 'disabled' as const,
      };
      return new Piscina(options).on('error', () => {});
    });
    return this.turns(async () => {
      const workers = await this.workers!;
      const seconds = Math.ceil(decodeSeconds(bytes.length));
      const hang = new AbortController();
      const timer = setTimeout(() => hang.abort(), seconds * 1000);
      const task: Task = { bytes, channel: this.channel };
      const reply: Reply = await workers
        .run(task, { transferList: [bytes.buffer] as never, signal: AbortSignal.any([signal, hang.signal]) })
        .finally(() => clearTimeout(timer))
        .catch((error) => {
          signal.throwIfAborted();
          if (hang.signal.aborted) throw new Rejection('timeout', `no result after ${seconds} s`);
          throw new Rejection('crashed', messageOf(error));
        });
      if ('reason' in reply) throw new Rejection(reply.reason, reply.message);
      return reply;
    });
  }

  /** For one shard. It gets one recording at a time, so that reading ahead cannot fill the memory with them. */
  reader(): { get(key: string, fetch: Fetch, signal: AbortSignal): Promise<Recording> } {
    let latest: { key: string; recording: Promise<Recording> } | undefined;
    return {
      get: (key, fetch, signal) => {
        if (latest?.key !== key) {
          const before = latest?.recording.then(ignore, ignore) ?? Promise.resolve();
          latest = { key, recording: before.then(() => this.get(key, fetch, signal)) };
        }
        return latest.recording;
      },
    };
  }

  async close(): Promise<void> {
    await (await this.workers)?.destroy();
  }

  private async get(key: string, fetch: Fetch, signal: AbortSignal): Promise<Recording> {
    signal.throwIfAborted();
    const known = this.kept.get(key);
    const entry = known ?? { recording: this.load(fetch, signal), bytes: 0 };
    this.kept.delete(key);
    this.kept.set(key, entry);
    if (!known && this.dropped.has(key) && !this.warned) {
      this.warned = true;
      this.context.log('A long recording is decoded again. Sorting the manifest by recording makes the run faster');
    }
    try {
      const recording = await entry.recording;
      entry.bytes = recording.samples.byteLength;
      return recording;
    } catch (error) {
      if (error instanceof Rejection) throw error;
      if (this.kept.get(key) === entry) this.kept.delete(key);
      // The shard that began to load it may have stopped.
      if (known) return await this.get(key, fetch, signal);
      throw error;
    } finally {
      this.trim();
    }
  }

  private async load(fetch: Fetch, signal: AbortSignal): Promise<Recording> {
    const { bytes, path } = await fetch();
    return { ...(await this.decode(bytes, signal)), path };
  }

  private trim(): void {
    let bytes = [...this.kept.values()].reduce((sum, entry) => sum + entry.bytes, 0);
    for (const [key, entry] of this.kept) {
      if (bytes <= KEPT.bytes && this.kept.size <= KEPT.count) return;
      this.kept.delete(key);
      bytes -= entry.bytes;
      if (entry.bytes > LONG_BYTES && this.dropped.size < KEPT.count) this.dropped.add(key);
    }
  }
}

function ignore(): void {}
