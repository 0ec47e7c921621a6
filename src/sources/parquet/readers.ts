import { Worker } from 'node:worker_threads';
import { RunError, ShardError } from '../../core/errors.js';
import type { Entry } from '../../core/source.js';
import type { InputFile } from '../../io/inputs/inputs.js';
import type { Selection } from '../common/fields.js';
import type { FromWorker, ToWorker } from './worker.js';

/** The largest row group allowed takes seconds, so a worker that is silent for this long is stuck. */
const SILENCE_SECONDS = 300;

type Batch = Extract<FromWorker, { type: 'entries' | 'refused' }>;

const damaged = (file: InputFile, cause: string): ShardError =>
  new ShardError(`${file.name} is damaged, cut short or not a parquet file (${cause}). Copy or write it again`);

const closedError = (): RunError => new RunError('the parquet source was closed');

/** A worker thread that reads one file at a time. Its bytes come through the main thread. */
class Reader {
  /** Set once it has stopped for good: after a panic or a failed read, the state of wasm is unknown. */
  failure?: { reason: unknown };
  private readonly worker: Worker;
  private job!: { file: InputFile; signal: AbortSignal };
  private pending?: { resolve(batch: Batch): void; reject(reason: unknown): void };
  private fetching = 0;
  private watchdog?: NodeJS.Timeout;

  constructor(selection: Selection) {
    this.worker = new Worker(new URL('./worker.js', import.meta.url), {
      workerData: selection,
      resourceLimits: { maxYoungGenerationSizeMb: 8 },
    });
    this.worker.on('message', (message: FromWorker) => this.receive(message));
    // A panic in wasm is an uncaught RuntimeError whose message says nothing about the file.
    this.worker.on('error', (error) =>
      this.crashed(error.name === 'RuntimeError' ? 'its pages cannot be decoded' : error.message),
    );
  }

  open(file: InputFile, size: number, first: number, signal: AbortSignal): Promise<Batch> {
    this.job = { file, signal };
    return this.ask({ type: 'open', name: file.name, size, first });
  }

  next(): Promise<Batch> {
    return this.ask({ type: 'next' });
  }

  async stop(reason: unknown = closedError()): Promise<void> {
    this.failure ??= { reason };
    this.pending?.reject(reason);
    this.pending = undefined;
    this.watch();
    await this.worker.terminate();
  }

  private ask(message: ToWorker): Promise<Batch> {
    const answer = new Promise<Batch>((resolve, reject) => {
      if (this.failure) return reject(this.failure.reason);
      this.pending = { resolve, reject };
      this.worker.postMessage(message);
      this.watch();
    });
    // The caller asks one batch ahead, and may leave without it.
    answer.catch(() => {});
    return answer;
  }

  private receive(message: FromWorker): void {
    if (message.type === 'range') this.fetch(message);
    else if (message.type === 'damaged') this.crashed(message.cause);
    else {
      this.pending?.resolve(message);
      this.pending = undefined;
    }
    this.watch();
  }

  private async fetch({ id, start, end }: FromWorker & { type: 'range' }): Promise<void> {
    this.fetching++;
    try {
      const buffer = (await this.job.file.range(start, end, this.job.signal)).buffer as ArrayBuffer;
      this.worker.postMessage({ type: 'bytes', id, buffer } satisfies ToWorker, [buffer]);
    } catch (error) {
      this.stop(error);
    }
    this.fetching--;
    this.watch();
  }

  private crashed(cause: string): void {
    this.stop(damaged(this.job.file, cause));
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
    if (this.closed) throw closedError();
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
      next = reader.open(file, file.size, first, signal);
      while (next) {
        const batch: Batch = await next;
        next = batch.type === 'entries' && !batch.last ? reader.next() : undefined;
        if (batch.type === 'refused') throw new ShardError(batch.message);
        for (const entry of batch.entries) {
          yield entry;
          runSignal.throwIfAborted();
        }
      }
    } finally {
      runSignal.removeEventListener('abort', onAbort);
      finished.abort();
      if (next || reader.failure) {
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
