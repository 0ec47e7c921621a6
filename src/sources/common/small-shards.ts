import pLimit from 'p-limit';
import type { Json } from '../../core/clip.js';
import type { Entry } from '../../core/source.js';
import type { InputFile } from '../../io/inputs/inputs.js';

/** Enough to work on while the next requests are answered. */
const BYTES_UNDER_WAY = 8 * 2 ** 20;
const MOST_READERS = 32;

/** How many files to read at once: more than `usual` if they are on a server, and so small that waiting is most of it. */
export function readersFor(files: InputFile[], usual: number): number {
  if (files.some(({ place }) => typeof place === 'string')) return usual;
  const largest = files.reduce((most, { size }) => Math.max(most, size ?? Infinity), 1);
  return Math.max(usual, Math.min(MOST_READERS, files.length, Math.floor(BYTES_UNDER_WAY / largest)));
}

export type Parse = (file: InputFile, cursor: Json | undefined, signal: AbortSignal) => AsyncIterable<Entry>;

/** For a parser that seeks and is costly to have many of: fetches each small file in one request, and parses `most` at once. */
export function fetchedWhole(parse: Parse, most: number): Parse {
  const limit = pLimit(most);
  return async function* (file, cursor, signal) {
    // A resume needs only the rest of the file.
    const bytes = cursor === undefined ? await file.range(0, file.size!, signal) : undefined;
    const leave = await new Promise<(_?: unknown) => void>((enter) => limit(() => new Promise(enter)));
    try {
      yield* parse(bytes ? { ...file, range: async (start, end) => bytes.slice(start, end) } : file, cursor, signal);
    } finally {
      leave();
    }
  };
}
