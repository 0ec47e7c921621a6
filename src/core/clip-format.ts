// What a sink declares that keeps each clip in files of its own.
import type { Clip, Json } from './clip.js';
import type { Counts } from './counts.js';

export const VALIDATION_FILE = 'validation.txt';

export interface LooseFile {
  /** Relative to the output, with forward slashes. */
  path: string;
  /** Made for this file alone: the runtime frees their buffer once they are stored. */
  bytes: Uint8Array;
}

export interface StoredClip<Entry> {
  id: string;
  stem: string;
  split: string;
  /** Seconds. */
  duration: number;
  entry: Entry;
}

export interface RejectedRow {
  shard: string;
  row: number;
  id: string;
  /** Where its audio is, if that is a file of its own. */
  path?: string;
  stage: string;
  reason: string;
  detail: string;
}

/** A finished output, as its format sees it when it writes the files that cover all clips. */
export interface Collection<Entry> {
  /** Every clip that the output holds, those of earlier runs included, once each and in the order of the inputs. */
  clips(): AsyncIterable<StoredClip<Entry>>;
  /** These two are of the present inputs only. */
  rejects(): AsyncIterable<RejectedRow>;
  counts: Counts;
  read(path: string): Promise<Uint8Array | undefined>;
  /** Writes a file, which appears together with the others. */
  write(path: string, content: Uint8Array | string | AsyncIterable<string>): Promise<void>;
  /** Adds a line to the run's summary. */
  note(line: string): void;
}

export interface ClipFormat<Entry = Json> {
  /** The sink's name. */
  name: string;
  /** The sink's options that decide what a clip's files hold. A later run must match them. */
  settings: Json;
  /**
   * The name that a clip's files are to share, such as `speaker/id`, made of `safeName` pieces. The runtime adds a
   * suffix where another clip has it, in any letter case. May throw a `Rejection`, as may `write`.
   */
  stem(clip: Clip): string;
  /** Clips with the same stem are the same audio, so one replaces the other and no suffix is added. */
  sharedStems?: boolean;
  /** For a format that needs `audio` for few clips: says which, before the stages. The rest stays in the workers. */
  wantsAudio?(clip: Clip): boolean;
  /** `entry` is JSON, kept in the output for `publish`. */
  write(clip: Clip, stem: string): { files: LooseFile[]; entry: Entry };
  publish(collection: Collection<Entry>): Promise<void>;
}
