import type { Json } from '../../core/clip.js';
import { Rejection } from '../../core/errors.js';
import type { Entry } from '../../core/source.js';
import { type TarMember, TarReader } from '../../formats/tar.js';
import type { InputFile } from '../../io/inputs/inputs.js';
import type { Selection } from '../common/fields.js';
import { TarLinks } from './links.js';
import { Pairing } from './pairing.js';
import { isReadable, isStray, type Load, limitOf, type Part, SampleFormat } from './samples.js';
import { WaitingRoom } from './waiting.js';

/** With more parts waiting than this, cursors count on from the last place where there were fewer. */
const CURSOR_PARTS = 64;
const MAX_READ_AHEAD = 4 * 2 ** 20;
const MAX_GAP = 64 * 2 ** 10;

/** The state of a `Pairing`, and how many entries to pass over from there. */
type Cursor = {
  at: number;
  taken?: number[];
  waiting?: [name: string, type: TarMember['type'], offset: number, size: number][][];
  skip?: number;
};

/** Fetches what is no longer in memory. While parts are wanted in the tar's order, each request takes more ahead. */
function loaderOf(file: InputFile, signal: AbortSignal): Load {
  let start = 0;
  let block: Uint8Array = new Uint8Array(0);
  const links = new TarLinks(file, signal);
  return async (part) => {
    const { data, offset, size, type } = part;
    if (type !== 'file') {
      const bytes = type === 'other' ? 'is a special file' : await links.load(part, limitOf(part));
      if (typeof bytes !== 'string') return bytes;
      const reason = part.kind === 'audio' ? 'missing_audio' : 'bad_metadata';
      throw new Rejection(reason, `${part.name} ${bytes}. Pack the tar with --dereference`);
    }
    if (data || size === 0) return data ?? new Uint8Array(0);
    const end = start + block.length;
    if (size > MAX_READ_AHEAD) return file.range(offset, offset + size, signal);
    if (offset < start || offset + size > end) {
      const ahead = offset >= start && offset <= end + MAX_GAP ? Math.min(2 * block.length, MAX_READ_AHEAD) : 0;
      block = await file.range(offset, Math.max(offset + size, Math.min(offset + ahead, file.size ?? 0)), signal);
      start = offset;
    }
    return new Uint8Array(block.subarray(offset - start, offset - start + size));
  };
}

async function* partsOf(tar: TarReader, format: SampleFormat): AsyncGenerator<Part, void> {
  const wanted = (member: TarMember) => {
    const part = format.partOf(member);
    return part !== undefined && isReadable(part);
  };
  for await (const member of tar.members(wanted)) {
    const part = format.partOf(member);
    if (part) yield part;
  }
}

function cursorOf({ position, taken }: Pairing, waiting: WaitingRoom): Cursor {
  const cursor: Cursor = { at: position };
  if (taken.size > 0) cursor.taken = [...taken];
  if (waiting.count > 0) {
    cursor.waiting = waiting.all().map((parts) => parts.map((part) => [part.name, part.type, part.offset, part.size]));
  }
  return cursor;
}

/** The entries of one tar, after `cursor`. */
export async function* tarEntries(
  file: InputFile,
  selection: Selection,
  cursor: Json | undefined,
  runSignal: AbortSignal,
): AsyncGenerator<Entry> {
  const { skip = 0, ...from } = (cursor ?? { at: 0 }) as Cursor;
  const finished = new AbortController();
  const signal = AbortSignal.any([runSignal, finished.signal]);
  const format = new SampleFormat(file.name, selection);
  const load = loaderOf(file, signal);
  const tar = new TarReader(file.name, file.stream(from.at, signal), from.at);
  const allParts = partsOf(tar, format);

  const waiting = new WaitingRoom(() => !tar.compressed);
  for (const members of from.waiting ?? []) {
    const sample: Part[] = [];
    for (const [name, type, offset, size] of members) waiting.add(format.partOf({ name, type, offset, size })!, sample);
  }
  const pairing = new Pairing(allParts, waiting, (parts) => format.suffices(parts, load), from.at, new Set(from.taken));

  let base: Cursor = from;
  let passed = 0;
  try {
    for await (const { parts, crowdedOut } of pairing.samples()) {
      signal.throwIfAborted();
      if (isStray(parts)) continue;
      if (++passed <= skip && base === from) continue;
      if (!tar.compressed && waiting.count <= CURSOR_PARTS) [base, passed] = [cursorOf(pairing, waiting), 0];
      const reach = crowdedOut
        ? "near it (keep a sample's files together, or leave the tar uncompressed)"
        : 'in the tar';
      yield {
        ...(await format.verdictOf(parts, load, reach)),
        cursor: passed > 0 ? { ...base, skip: passed } : base,
        offset: tar.compressed ? tar.position : pairing.position,
      };
    }
  } finally {
    await allParts.return();
    finished.abort();
  }
}
