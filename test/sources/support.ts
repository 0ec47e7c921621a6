import { readFileSync } from 'node:fs';
import type { Json } from '../../src/core/clip.js';
import type { Entry } from '../../src/core/source.js';
import type { InputFile } from '../../src/io/inputs/inputs.js';
import type { Selection } from '../../src/sources/common/fields.js';
import { tarEntries } from '../../src/sources/tar/entries.js';
import { repoPath } from '../support/files.js';

export const never: AbortSignal = new AbortController().signal;

export const fixturePath = (name: string): string => repoPath('test/fixtures/sources', name);
export const fixture = (name: string): Buffer => readFileSync(fixturePath(name));

export interface MemoryFile extends InputFile {
  /** Where each stream began. */
  streams: number[];
  ranges: [start: number, end: number][];
  /** How many bytes its streams have given. */
  streamed: number;
}

/** An input that records what is asked of it. */
export function memoryFile(bytes: Uint8Array, chunkSize = 2 ** 16): MemoryFile {
  const file: MemoryFile = {
    name: 'shard',
    place: '/shard',
    size: bytes.length,
    version: null,
    streams: [],
    ranges: [],
    streamed: 0,
    async *stream(offset) {
      file.streams.push(offset);
      for (let at = offset; at < bytes.length; at += chunkSize) {
        const chunk = bytes.subarray(at, at + chunkSize);
        file.streamed += chunk.length;
        yield chunk;
      }
    },
    async range(start, end) {
      file.ranges.push([start, end]);
      return new Uint8Array(bytes.subarray(start, end));
    },
  };
  return file;
}

export async function collect(entries: AsyncIterable<Entry>, into: Entry[] = []): Promise<Entry[]> {
  for await (const entry of entries) into.push(entry);
  return into;
}

export function readTar(
  tar: Uint8Array | InputFile,
  { fields = {}, meta = [] }: Partial<Selection> = {},
  cursor?: Json,
): Promise<Entry[]> {
  return collect(tarEntries(tar instanceof Uint8Array ? memoryFile(tar) : tar, { fields, meta }, cursor, never));
}

export const clipsOf = (entries: Entry[]) => entries.flatMap((entry) => ('clip' in entry ? [entry.clip] : []));
export const dropsOf = (entries: Entry[]) => entries.flatMap((entry) => ('drop' in entry ? [entry.drop] : []));

/** `[id, text, audio]` for a clip whose audio starts with a label, and `[id, reason]` for a drop. */
export function brief(entry: Entry): (string | null)[] {
  if ('drop' in entry) return [entry.id, entry.drop.reason];
  return [entry.clip.id, entry.clip.text, Buffer.from(entry.clip.encoded!.subarray(0, 400)).toString().trimEnd()];
}

export function shuffled<Item>(items: Item[], random: () => number, reach = items.length * 100): Item[] {
  return items
    .map((item, index) => ({ item, place: index + random() * reach }))
    .sort((a, b) => a.place - b.place)
    .map(({ item }) => item);
}

/** The metadata of row `index` of every Emilia fixture, as generate.py writes it. */
export const emiliaRow = (index: number) => ({
  id: `EN_B00000_S00000_W00000${index}`,
  text: ` Línea ${index}.`,
  speaker: `S${index % 2}`,
  duration: index + 0.5,
  meta: { dnsmos: 3 + index / 8 },
  columns: {},
});
