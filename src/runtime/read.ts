import { Readable } from 'node:stream';
import pLimit from 'p-limit';
import type { Json } from '../core/clip.js';
import { ShardError } from '../core/errors.js';
import type { Source } from '../core/source.js';
import type { Item, Row } from './row.js';

export interface Reading {
  /** The shards to read, and where in each to start. */
  shards: { index: number; cursor?: Json; offset?: number }[];
  /** How many are open at once. */
  readers: number;
  /** Stops after this many rows. */
  limit: number;
  signal: AbortSignal;
  onRow(row: Row): void;
  onFailure(index: number, error: ShardError): void;
}

/** Merges several shards' rows into one stream. Each reader holds at most one row while the consumer is busy. */
export function readShards(source: Source, { shards, readers, limit, signal, onRow, onFailure }: Reading): Readable {
  const waiting: (() => void)[] = [];
  const wakeAll = () => {
    for (const wake of waiting.splice(0)) wake();
  };
  const stream = new Readable({ objectMode: true, highWaterMark: 1, read: wakeAll, signal }).on('close', wakeAll);
  // A stop may come before the consumer listens. It gets the error when it begins to read.
  stream.on('error', () => {});
  const push = (item: Item) =>
    stream.push(item) || stream.destroyed ? undefined : new Promise<void>((wake) => waiting.push(wake));
  let left = limit;
  const stopped = () => left <= 0 || stream.destroyed;

  async function readShard({ index: shard, cursor }: Reading['shards'][number]): Promise<void> {
    if (stopped()) return;
    try {
      for await (const entry of source.read(shard, cursor, signal)) {
        if (stopped()) return;
        left--;
        const place = { shard, cursor: entry.cursor, offset: entry.offset };
        const row: Row =
          'clip' in entry
            ? { ...place, id: entry.clip.id, path: entry.clip.path, clip: entry.clip }
            : { ...place, id: entry.id, path: entry.path, drop: { ...entry.drop, stage: 'source' } };
        onRow(row);
        await push(row);
      }
      await push({ shard, end: true });
    } catch (error) {
      if (!(error instanceof ShardError) || signal.aborted) throw error;
      onFailure(shard, error);
    }
  }

  pLimit(readers)
    .map(shards, readShard)
    .then(
      () => stream.push(null),
      (error) => stream.destroy(error),
    );
  return stream;
}
