import { RunError, ShardError } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import type { Shard } from '../../core/source.js';
import type { Place } from './place.js';

export interface InputFile extends Shard {
  /** Where it is, so that files beside it can be found. */
  place: Place;
  /** The bytes from `offset` to the end of the file. Throws rather than end early. */
  stream(offset: number, signal: AbortSignal): AsyncIterable<Uint8Array>;
  /** Exactly the bytes from `start` up to, but not including, `end`, in a buffer of their own. */
  range(start: number, end: number, signal: AbortSignal): Promise<Uint8Array>;
}

/** A file that a location led to. It gets its name once all are known. */
export interface Found {
  /** Equal for two mentions of one file. */
  key: string;
  /** Its folders and its base name. */
  segments: string[];
  open(): Promise<Omit<InputFile, 'name'>>;
}

export function checkCount(count: number, label: string): void {
  if (count <= LIMITS.inputFiles) return;
  throw new RunError(`${label}: more than ${LIMITS.inputFiles} input files. Divide them among several runs.`);
}

export const changed = (label: string): ShardError =>
  new ShardError(`${label}: the file changed while the run was using it. Restore it, or start a new output.`);

export function checkRange(label: string, start: number, end: number, size: number | null): void {
  if (start >= 0 && start <= end && end <= (size ?? Infinity)) return;
  throw new ShardError(
    `${label}: bytes ${start} to ${end} lie outside the file, which has ${size}. It may be cut short.`,
  );
}
