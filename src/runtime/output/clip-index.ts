// The index of a per-clip output: its parts are JSON Lines that say which files each clip has.
import { isAbsolute } from 'node:path';
import type { StoredClip } from '../../core/clip-format.js';
import { jsonLines } from '../../core/json.js';
import type { TableFormat } from '../../core/sink.js';
import type { Store } from '../../core/store.js';
import { stat } from '../../io/quick-fs.js';
import { type PartRecord, readText } from './records.js';

export const PUBLISHED_PATH = 'wavemill/published.json';

/** Whether the output is complete, and the files that cover all clips. */
export async function readPublished(store: Store): Promise<{ complete: boolean; files: string[] }> {
  return JSON.parse((await readText(store, PUBLISHED_PATH)) ?? '{"complete":false,"files":[]}');
}

export interface ClipLine extends StoredClip<unknown> {
  /** These two are for `wavemill report`. */
  text: string | null;
  speaker: string | null;
  /** A hash of everything that the source gave for the clip. */
  key: string;
  /** A hash of where it came from, which stays the same when its audio or text is edited. */
  origin: string;
  /** A hash of its id and audio, which stays the same when its corpus is moved. */
  sound: string;
  /** For audio in a local file: its size and modification time when it was read. */
  source?: { path: string; stamp: string };
  /** None for a clip that an earlier run wrote and this one has dropped. */
  files: { path: string; sha256: string }[];
}

export const INDEX_FORMAT: TableFormat = {
  name: 'jsonl',
  writer() {
    const lines: string[] = [];
    let bytes = 0;
    return {
      add([line]) {
        lines.push(`${line}\n`);
        bytes += lines.at(-1)!.length;
      },
      get rows() {
        return lines.length;
      },
      get bytes() {
        return bytes;
      },
      finish: async () => new TextEncoder().encode(lines.join('')),
    };
  },
  countRows: async (file) => file.filter((byte) => byte === 0x0a).length,
  index: () => ({}),
};

export const indexOf = (records: PartRecord[]): string[] => records.flatMap(({ data }) => data.map(({ path }) => path));

export async function readLines<Line = ClipLine>(store: Store, path: string): Promise<Line[]> {
  return jsonLines<Line>(await store.read(path));
}

/** Some file systems take names that differ in case or in how accents are composed for the same file. */
export const folded = (stem: string): string => stem.normalize().toLowerCase();

export async function sourceOf(path: string | undefined): Promise<ClipLine['source']> {
  const stats = path && isAbsolute(path) ? await stat(path).catch(() => undefined) : undefined;
  return stats && { path: path!, stamp: `${stats.size} ${stats.mtimeMs}` };
}

/** The last line of each stem, which is the one that holds, in order. `parts` must be oldest first. */
export async function latestLines(store: Store, parts: string[]): Promise<() => AsyncGenerator<[ClipLine, string]>> {
  const last = new Map<string, number>();
  let count = 0;
  for (const part of parts) for (const { stem } of await readLines(store, part)) last.set(folded(stem), count++);
  const holds = new Uint8Array(count);
  for (const position of last.values()) holds[position] = 1;
  last.clear();
  return async function* () {
    let position = 0;
    for (const part of parts) {
      for (const line of await readLines(store, part)) if (holds[position++]) yield [line, part];
    }
  };
}
