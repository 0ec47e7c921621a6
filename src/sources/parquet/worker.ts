import { parentPort, workerData } from 'node:worker_threads';
import { messageOf, ShardError } from '../../core/errors.js';
import { free } from '../../core/free.js';
import type { Entry } from '../../core/source.js';
import { ParquetReader } from '../../formats/parquet-read.js';
import type { Selection } from '../common/fields.js';
import { parquetEntries } from './entries.js';

/** The worker answers `open` and each `next` with one message, after any number of `range` requests. */
export type ToWorker =
  | { type: 'open'; name: string; size: number; first: number }
  | { type: 'next' }
  | { type: 'bytes'; id: number; buffer: ArrayBuffer };

export type FromWorker =
  | { type: 'range'; id: number; start: number; end: number }
  | { type: 'entries'; entries: Entry[]; last: boolean }
  | { type: 'refused'; message: string }
  | { type: 'damaged'; cause: string };

const port = parentPort!;
const send = (message: FromWorker, transfer: ArrayBuffer[] = []) => port.postMessage(message, transfer);

const requests = new Map<number, (buffer: ArrayBuffer) => void>();
let nextId = 0;
/** wasm has its own copy of these by the time it gives a batch. */
const received: { buffer: ArrayBuffer }[] = [];

/** Never rejects, which would make wasm panic. When a read fails, the main thread ends this worker. */
function range(start: number, end: number): Promise<ArrayBuffer> {
  return new Promise((resolve) => {
    requests.set(nextId, resolve);
    send({ type: 'range', id: nextId++, start, end });
  });
}

async function* batchesOf({ name, size, first }: ToWorker & { type: 'open' }): AsyncGenerator<Entry[], void> {
  const file = await ParquetReader.open(size, range);
  try {
    yield* parquetEntries(file, name, workerData as Selection, first);
  } finally {
    file.close();
  }
}

let batches: AsyncGenerator<Entry[], void>;

port.on('message', async (message: ToWorker) => {
  if (message.type === 'bytes') {
    received.push(message);
    requests.get(message.id)!(message.buffer);
    requests.delete(message.id);
    return;
  }
  if (message.type === 'open') batches = batchesOf(message);
  try {
    const { value: entries = [], done = false } = await batches.next();
    free(received.splice(0));
    const buffers = entries.flatMap((entry) => ('clip' in entry ? [entry.clip.encoded!.buffer as ArrayBuffer] : []));
    send({ type: 'entries', entries, last: done }, buffers);
  } catch (error) {
    if (error instanceof ShardError) send({ type: 'refused', message: error.message });
    else send({ type: 'damaged', cause: messageOf(error) });
  }
});
