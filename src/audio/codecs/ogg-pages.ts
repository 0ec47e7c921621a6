import { checksum, hasText, truncated, undecodable } from './bytes.js';

const HEADER_BYTES = 27;
const FIRST_PAGE = 2;
const LAST_PAGE = 4;
const BLANK_CHECKSUM = new Uint8Array(4);

const crc32 = checksum(32, 0x04c11db7);

export interface Page {
  /** The codec's position after the last packet that ends on this page. */
  granule: number;
  /** The sizes of its segments. One below 255 ends a packet. */
  lacing: Buffer;
  body: Buffer;
}

/** A packet, with its page's granule position if it is the last to end there. */
export interface Packet {
  data: Buffer;
  granule: number | undefined;
  onLastPage: boolean;
}

/** The checksum of a whole page, whose own checksum field counts as zeros. */
export function pageChecksum(page: Buffer): number {
  return crc32(page, 26, page.length, crc32(BLANK_CHECKSUM, 0, 4, crc32(page, 0, 22)));
}

/** The file's logical streams, in the order they begin. Throws unless each is whole and undamaged. */
export function readStreams(bytes: Buffer): { pages: Page[]; start: number; end: number }[] {
  const streams = [];
  const open = new Map<number, { pages: Page[]; end: number; sequence: number }>();
  for (let at = 0; ; ) {
    if (open.size === 0 && !hasText(bytes, at, 'OggS')) {
      // Tags and padding may follow the last stream, but more pages mean that something was lost.
      if (bytes.includes('OggS', at)) throw undecodable(`the Ogg file is damaged at byte ${at}`);
      return streams;
    }
    if (at === bytes.length) throw truncated('the Ogg file ends without an end-of-stream page');
    const bodyStart = at + HEADER_BYTES + (bytes[at + 26] ?? 0);
    const lacing = bytes.subarray(at + HEADER_BYTES, bodyStart);
    const end = lacing.reduce((sum, size) => sum + size, bodyStart);
    const damaged = () => undecodable(`the Ogg page at byte ${at} is damaged`);
    if (end > bytes.length) {
      throw bytes.includes('OggS', at + 4) ? damaged() : truncated(`the Ogg file ends inside the page at byte ${at}`);
    }
    if (pageChecksum(bytes.subarray(at, end)) !== bytes.readUInt32LE(at + 22)) throw damaged();

    const flags = bytes[at + 5]!;
    const serial = bytes.readUInt32LE(at + 14);
    const sequence = bytes.readUInt32LE(at + 18);
    if (flags & FIRST_PAGE && !open.has(serial)) {
      const begun = { pages: [], start: at, end, sequence };
      open.set(serial, begun);
      streams.push(begun);
    }
    const stream = open.get(serial);
    if (!stream || stream.sequence++ !== sequence) throw undecodable(`an Ogg page is missing before byte ${at}`);
    stream.pages.push({ granule: Number(bytes.readBigInt64LE(at + 6)), lacing, body: bytes.subarray(bodyStart, end) });
    stream.end = end;
    if (flags & LAST_PAGE) open.delete(serial);
    at = end;
  }
}

export function* packetsOf(pages: Page[]): Generator<Packet, undefined> {
  let begun: Buffer[] = [];
  for (const page of pages) {
    const { granule, lacing, body } = page;
    const last = lacing.findLastIndex((size) => size < 255);
    let start = 0;
    let end = 0;
    for (let index = 0; index <= last; index++) {
      end += lacing[index]!;
      if (lacing[index] === 255) continue;
      const rest = body.subarray(start, end);
      const data = begun.length === 0 ? rest : Buffer.concat([...begun, rest]);
      yield { data, granule: index === last ? granule : undefined, onLastPage: page === pages.at(-1) };
      begun = [];
      start = end;
    }
    if (start < body.length) begun.push(body.subarray(start));
  }
}
