import type { DroppedRow } from '../runtime/iterate.js';
import type { RunOptions } from '../runtime/run.js';

/** Which part of the input one consumer reads. Together, all ranks and their workers read each clip once. */
export interface Share {
  rank: number;
  worldSize: number;
  /** Where a rank has several loaders: which one this is, from 0, and how many there are. */
  worker?: number;
  workers?: number;
}

/** How streams run. Any of a chain's streams takes these, and they hold for the whole chain. */
export interface Settings extends Omit<RunOptions, 'onStart'> {
  /** Metadata fields to put in `clip.meta`, besides those that stages and sinks use. */
  meta?: string[];
  share?: Share;
  /** Reads the shards in an order that depends on this. All ranks must give the same; change it each epoch. */
  seed?: number;
  /** Without a sink, called for each row that is left out. By default, rejected rows are logged. */
  onDrop?(row: DroppedRow): void;
  /** As in a pipeline file. */
  rejects?: { maxRate?: number };
  runtime?: { workers?: number; readers?: number; checkpointSeconds?: number };
}
