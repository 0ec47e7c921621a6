import { Worker } from 'node:worker_threads';
import { messageOf, RunError, ShardError } from '../core/errors.js';
import type { Entry } from '../core/source.js';
import type { InputFile } from '../io/inputs.js';
import type { Selection } from './fields.js';
import type { FromWorker, ToWorker } from './parquet-worker.js';

/** The largest row group allowed takes seconds, so a worker that is silent for this long is stuck. */
const SILENCE_SECONDS = 300;

type Batch = Extract<FromWorker, { type: 'entries' | 'refused' }>;

const damaged = (file: InputFile, cause: string): ShardError =>
  new ShardError(`${file.name} is damaged, cut short or not a parquet file (${cause}). Copy or write it again`);

/** A worker thread that reads one file at a time. Its bytes come through the main thread. */
class Reader {
  private readonly worker: Worker;
  private pending?: { file: InputFile; signal: AbortSignal; resolve(batch: Batch): void; reject(error: unknown): void };
  private fetching = 0;
  private watchdog?: NodeJS.Timeout;
  stopped = false;

  constructor(selection: Selection) {
    this.worker = new Worker(new URL('./parquet-worker.js', import.meta.url), { workerData: selection });
    this.worker.on('message', (message: FromWorker) => this.receive(message));
    this.worker.on('error', (error) => this.crashed(messageOf(error)));
  }

  /** Once this has rejected, the reader is stopped: after a panic or a failed read, wasm's state is unknown. */
  ask(message: ToWorker, file: InputFile, signal: AbortSignal): Promise<Batch> {
    const answer = new Promise<Batch>((resolve, reject) => {
      if (this.stopped) return reject(new RunError(`${file.name} was still being read when its reader stopped`));
      this.pending = { file, signal, resolve, reject };
      this.worker.postMessage(message);
      this.watch();
    });
    // The caller asks one batch ahead, and may leave without it.
    answer.catch(() => {});
    return answer;
  }

  async stop(reason: unknown = new RunError('the parquet source was closed')): Promise<void> {
    this.stopped = true;
    this.pending?.reject(reason);
    this.pending = undefined;
    this.watch();
    await this.worker.terminate();
  }

  private receive(message: FromWorker): void {
    if (!this.pending) return;
    if (message.type === 'range') this.fetch(message, this.pending.file, this.pending.signal);
    else if (message.type === 'damaged') this.crashed(message.cause);
    else {
      this.pending.resolve(message);
      this.pending = undefined;
    }
    this.watch();
  }

  private async fetch({ id, start, end }: FromWorker & { type: 'range' }, file: InputFile, signal: AbortSignal) {
    this.fetching++;
    try {
      const fetched = await file.range(start, end, signal);
      const { buffer } = fetched.byteLength === fetched.buffer.byteLength ? fetched : new Uint8Array(fetched);
      const message: ToWorker = { type: 'bytes', id, buffer: buffer as ArrayBuffer };
      this.worker.postMessage(message, [message.buffer]);
    } catch (error) {
      this.stop(error);
    }
    this.fetching--;
    this.watch();
  }

  private crashed(cause: string): void {
    this.stop(this.pending && damaged(this.pending.file, cause));
  }

  /** Times the worker only while it has work and is not waiting for bytes. */
  private watch(): void {
    clearTimeout(this.watchdog);
    if (!this.pending || this.fetching > 0) return;
    this.watchdog = setTimeout(() => this.crashed(`no progress in ${SILENCE_SECONDS} s`), SILENCE_SECONDS * 1000);
  }
}

/** As many readers as files are open at once, each used again for later files. */
export class ParquetReaders {
  private readonly all = new Set<Reader>();
  private readonly idle: Reader[] = [];
  private closed = false;

  constructor(private readonly selection: Selection) {}

  /** The entries of one file, from row `first` on. */
  async *entries(file: InputFile, first: number, runSignal: AbortSignal): AsyncGenerator<Entry> {
    runSignal.throwIfAborted();
    if (this.closed) throw new RunError('the parquet source was closed');
    if (file.size === null) {
      throw new ShardError(`${file.name} cannot be read as parquet, since its server does not give its size`);
    }
    const reader = this.idle.pop() ?? new Reader(this.selection);
    this.all.add(reader);
    const finished = new AbortController();
    const signal = AbortSignal.any([runSignal, finished.signal]);
    const onAbort = () => reader.stop(runSignal.reason);
    runSignal.addEventListener('abort', onAbort);

    let next: Promise<Batch> | undefined;
    try {
      next = reader.ask({ type: 'open', name: file.name, size: file.size, first }, file, signal);
      while (next) {
        const batch: Batch = await next;
        next = batch.type === 'entries' && !batch.last ? reader.ask({ type: 'next' }, file, signal) : undefined;
        if (batch.type === 'refused') throw new ShardError(batch.message);
        for (const entry of batch.entries) {
          yield entry;
          runSignal.throwIfAborted();
        }
      }
    } finally {
      runSignal.removeEventListener('abort', onAbort);
      finished.abort();
      if (next || reader.stopped) {
        await reader.stop();
        this.all.delete(reader);
      } else this.idle.push(reader);
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.all].map((reader) => reader.stop()));
  }
}
