import type { Clip, Json } from './clip.js';
import type { Component, Given } from './component.js';
import type { Context } from './context.js';
import type { Drop } from './reasons.js';

/** One input file: the unit of reading and resuming. */
export interface Shard {
  /** Unique in the run and free of secrets: the path below the folder that all inputs share. */
  name: string;
  /** Bytes, or null where the server does not say. */
  size: number | null;
  /** Changes when the content does (checksum, ETag or modification time), or null where nothing tells. */
  version: string | null;
}

/** One row of a shard: a clip, or the reason why none could be made of it. `path` is as in a clip. */
export type Entry = ({ clip: Clip } | { id: string; drop: Drop; path?: string }) & {
  /** Given to `read`, it yields exactly the entries after this one. Stored in the output, so keep it small. */
  cursor: Json;
  /** How many of the shard's bytes lie behind this entry. Only for progress. */
  offset: number;
};

export const USUAL_READERS = 4;

export interface Source {
  /** In a stable order, and never empty. */
  shards: Shard[];
  /** How many to read at once by default, if not the usual number. */
  readers?: number;
  /** Each clip's `encoded` has a buffer that nothing else uses, so it may be freed once a worker has had it. */
  ownsBytes?: boolean;
  /**
   * The entries of `shards[index]`, the same ones in the same order every time. Several shards are read at once.
   * Ends only if the shard was read whole: throws a `ShardError` otherwise, or any other error to end the run.
   */
  read(index: number, cursor: Json | undefined, signal: AbortSignal): AsyncIterable<Entry>;
  close(): Promise<void>;
}

export interface SourceSpec<Options = unknown, Input = unknown> extends Component<Options, Input> {
  /** The options that decide what the rows hold, so neither locations nor credentials. A resume must match them. */
  settings(options: Options): Json;
  /** Lists the inputs. `fields` names the metadata that the pipeline uses; `clip.meta` needs no others. */
  open(options: Options, fields: string[], context: Context): Promise<Source>;
}

export const defineSource = <Options, Input = Given<Options>>(
  spec: SourceSpec<Options, Input>,
): SourceSpec<Options, Input> => spec;
