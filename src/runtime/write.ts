import type { Sink } from '../core/sink.js';
import type { Shard } from '../core/source.js';
import type { Staged } from '../core/store.js';
import { scaled } from '../io/retry.js';
import { batch, mapInOrder } from './flow.js';
import type { Ledger, StagedPart } from './ledger.js';
import type { Metrics } from './metrics.js';
import type { Part } from './parts.js';
import { type PartRecord, partPath, REJECTS_FOLDER, type StoredFile, sha256 } from './records.js';

const PARTS_AT_ONCE = 8;
/** How long a stored part waits for others to share its commit. With a quota, this keeps to 60 commits an hour. */
const groupingMs = (hasQuota: boolean) => (hasQuota ? scaled(60) : 20);
/** Room in a commit for the files of the part that fills it, and for the journal. */
const SPARE_FILES = 4;

export interface Writing {
  sink: Sink;
  ledger: Ledger;
  shards: Shard[];
  partBytes: number;
  metrics: Metrics;
  /** Aborted when the run is stopping, and what is left should be committed without delay. */
  stopping: AbortSignal;
}

async function stagePart(
  part: Part,
  { sink, ledger, shards, metrics }: Writing,
): Promise<StagedPart & { shard: number }> {
  const { store, format } = sink;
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
    data.push({ ...(await put(split, format.name, table.rows, await table.finish())), split });
  }
  part.tables.clear();
  const rejects =
    counts.rejected > 0
      ? await put(REJECTS_FOLDER, 'jsonl', counts.rejected, Buffer.from(part.rejects.join('')))
      : null;
  stopTimer();
  const input = { number, name, size, version };
  return { shard, files, record: { input, firstRow, cursor, offset, last, counts, data, rejects } };
}

/** Stores parts while later ones are still being filled, and commits them in groups, in order. */
export async function writeParts(parts: AsyncIterable<Part>, writing: Writing): Promise<void> {
  const { sink, ledger, partBytes, metrics, stopping } = writing;
  const { quota } = sink.store;
  const window = { most: PARTS_AT_ONCE, weight: (part: Part) => part.bytes, budget: partBytes };
  const groups = batch(
    mapInOrder(parts, window, (part) => stagePart(part, writing)),
    {
      weight: ({ files }) => Math.max(1, files.length),
      full: (quota?.filesPerCommit ?? 256) - SPARE_FILES,
      waitMs: groupingMs(quota !== undefined),
    },
  );
  for await (const group of groups) {
    await ledger.pace(stopping);
    await ledger.commit(group, await metrics.takeStageSeconds());
    metrics.parts.inc(group.length);
    metrics.commits.inc();
  }
}
