import pLimit from 'p-limit';
import { free } from '../../core/free.js';
import { sha256 } from '../../core/hash.js';
import type { Shard } from '../../core/source.js';
import type { Staged } from '../../core/store.js';
import { scaled } from '../../io/http/retry.js';
import { batch, mapInOrder } from '../flow.js';
import type { Metrics } from '../metrics/metrics.js';
import type { Ledger, StagedPart } from './ledger.js';
import type { Part } from './parts.js';
import { type PartRecord, partPath, REJECTS_FOLDER, type StoredFile } from './records.js';

const PARTS_AT_ONCE = 8;
/** How long a stored part waits for others to share its commit. With a quota, all tasks make 60 commits an hour. */
const groupingMs = ({ store, task }: Ledger) => (store.quota ? scaled(60 * (task?.count ?? 1)) : 20);
/** Room in a commit for the files of the part that fills it, and for the journal. */
const SPARE_FILES = 4;

export interface Writing {
  ledger: Ledger;
  shards: Shard[];
  partBytes: number;
  metrics: Metrics;
  /** Aborted when the run is stopping, and what is left should be committed without delay. */
  stopping: AbortSignal;
}

async function stagePart(part: Part, { ledger, shards, metrics }: Writing): Promise<StagedPart & { shard: number }> {
  const { store, shelf } = ledger;
  const { shard, firstRow, cursor, offset, last, counts } = part;
  const { name, size, version } = shards[shard]!;
  const { number } = ledger.inputs[shard]!;
  const stopTimer = metrics.latency.startTimer({ stage: 'sink' });
  const files: Staged[] = [];

  async function put(folder: string, extension: string, rows: number, bytes: Uint8Array): Promise<StoredFile> {
    const path = partPath(store, folder, number, firstRow, extension);
    files.push(await store.stage(path, bytes));
    metrics.bytes.inc({ stage: 'sink' }, bytes.length);
    return { path, rows, bytes: bytes.length, sha256: await sha256(bytes) };
  }

  const data: PartRecord['data'] = [];
  for (const [split, table] of part.tables) {
    const bytes = await table.finish();
    data.push({ ...(await put(split, shelf.extension, table.rows, bytes)), split });
    free([bytes]);
  }
  part.tables.clear();
  const loose = await pLimit(16).map(part.files.splice(0), async ({ path, bytes }) => {
    metrics.bytes.inc({ stage: 'sink' }, bytes.length);
    const staged = await store.stage(path, bytes);
    // A small one may be a slice of Node's shared pool.
    if (bytes.length > Buffer.poolSize) free([bytes]);
    return staged;
  });
  const rejects =
    counts.rejected > 0
      ? await put(REJECTS_FOLDER, 'jsonl', counts.rejected, Buffer.from(part.rejects.join('')))
      : null;
  stopTimer();
  const input = { number, name, size, version };
  // Clips' files appear after the index that lists them, so that whatever a kill leaves of them can be found.
  return {
    shard,
    files: [...files, ...loose],
    record: { input, firstRow, cursor, offset, last, counts, data, rejects },
  };
}

/** Stores parts while later ones are still being filled, and commits them in groups, in order. */
export async function writeParts(parts: AsyncIterable<Part>, writing: Writing): Promise<void> {
  const { ledger, partBytes, metrics, stopping } = writing;
  const { quota } = ledger.store;
  const onFill = (fill: number) => metrics.queueFill.set({ stage: 'sink' }, fill);
  const window = { most: PARTS_AT_ONCE, weight: (part: Part) => part.bytes, budget: partBytes, onFill };
  const groups = batch(
    mapInOrder(parts, window, (part) => stagePart(part, writing)),
    {
      weight: ({ files }) => Math.max(1, files.length),
      full: (quota?.filesPerCommit ?? 256) - SPARE_FILES,
      waitMs: groupingMs(ledger),
    },
  );
  for await (const group of groups) {
    await ledger.commit(group, stopping, await metrics.takeStageSeconds());
    metrics.parts.inc(group.length);
    metrics.commits.inc();
  }
}
