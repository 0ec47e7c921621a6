import { truncated, undecodable } from './bytes.js';

interface Box {
  type: string;
  start: number;
  body: number;
  end: number;
}

/** What the tables of where the audio lies are inside of. */
const PARENTS = ['trak', 'mdia', 'minf', 'stbl'];

function* boxesOf(bytes: Buffer, from: number, to: number): Generator<Box> {
  for (let start = from; start + 8 <= to; ) {
    const short = bytes.readUInt32BE(start);
    const body = start + (short === 1 ? 16 : 8);
    const size = short === 1 && body <= to ? Number(bytes.readBigUInt64BE(start + 8)) : short || to - start;
    const end = start + Math.max(size, body - start);
    yield { type: bytes.toString('latin1', start + 4, start + 8), start, body, end };
    start = end;
  }
}

function shiftOffsets(index: Buffer, parent: Box, depth: number, shift: (offset: number) => number): void {
  for (const box of boxesOf(index, parent.body, parent.end)) {
    if (box.end > parent.end) return;
    if (box.type === PARENTS[depth]) shiftOffsets(index, box, depth + 1, shift);
    if (box.type !== 'stco' && box.type !== 'co64') continue;
    // No file within the limits has an offset past 32 bits.
    const width = box.type === 'stco' ? 4 : 8;
    for (let at = box.body + 8 + width - 4; at + 4 <= box.end; at += width) {
      index.writeUInt32BE(shift(index.readUInt32BE(at)) >>> 0, at);
    }
  }
}

/** An MP4 file in pieces, with its index moved before the audio so that it can be decoded from a pipe. */
export function indexFirst(bytes: Buffer): Buffer[] {
  let audio: Box | undefined;
  let movie: Box | undefined;
  for (const box of boxesOf(bytes, 0, bytes.length)) {
    if (box.end > bytes.length && /^(mdat|moov|moof)$/.test(box.type)) {
      throw truncated(`the MP4 file holds ${bytes.length} of at least ${box.end} bytes`);
    }
    if (box.type === 'mdat') audio ??= box;
    if (box.type === 'moov') movie ??= box;
  }
  if (!movie || !audio) throw undecodable(`the MP4 file has no ${movie ? 'audio' : 'index'}; it may be cut short`);
  if (movie.start < audio.start) return [bytes];
  const { start, body, end } = movie;
  const index = Buffer.from(bytes.subarray(start, end));
  if (index.readUInt32BE(0) === 0) index.writeUInt32BE(index.length);
  const moved = { ...movie, body: body - start, end: index.length };
  shiftOffsets(index, moved, 0, (offset) => (offset < start ? offset + index.length : offset));
  return [bytes.subarray(0, audio.start), index, bytes.subarray(audio.start, start), bytes.subarray(end)];
}
