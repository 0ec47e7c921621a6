import { RunError } from './errors.js';

/** A file that a store has taken but does not show yet. It holds no bytes that could be large. */
export interface Staged {
  path: string;
}

export interface Change {
  /** A store that cannot make the whole change at once removes first, and adds the last of these last. */
  add: Staged[];
  remove: string[];
  message: string;
  /** The change starts the output, and is a `Conflict` if another task has done that. */
  first?: boolean;
}

/** One of the processes that divide the inputs among them and share an output. `index` counts from 0. */
export interface Task {
  index: number;
  count: number;
}

/**
 * The store changed since it was last seen: someone else committed, or our commit landed although its answer was lost.
 * `list` and `read` now show the new state, and the staged files are still good for another commit.
 */
export class Conflict extends RunError {}

/** Where an output lives: a folder or a Hub repository. Paths are relative, with forward slashes. */
export interface Store {
  /** For messages, and what `wavemill verify` takes. */
  location: string;
  /** Limits that the runtime keeps to, where the store has any. */
  quota?: { commitsPerHour: number; filesPerCommit: number; filesPerFolder: number };
  /** Creates the place if need be and claims it for writing, or a task's share of it. `list` and `read` work without it. */
  acquire(task?: Task): Promise<void>;
  /** Every file below `folder` ('' for all), at any depth, less the store's own housekeeping. None if it is absent. */
  list(folder: string): Promise<string[]>;
  read(path: string): Promise<Uint8Array | undefined>;
  /** Takes a file's bytes, so that the caller can let go of them. Several calls may be under way at once. */
  stage(path: string, content: Uint8Array | string | AsyncIterable<string>): Promise<Staged>;
  /** Makes a change durable and visible, or throws a `Conflict`. One call at a time. */
  commit(change: Change): Promise<void>;
  release(): Promise<void>;
}
