import { hasText, truncated } from './bytes.js';

const ID3V1_BYTES = 128;
const APE_FOOTER_BYTES = 32;

/** The offset behind any ID3v2 tags that start at `start`. */
export function skipId3v2(bytes: Buffer, start: number): number {
  let at = start;
  while (hasText(bytes, at, 'ID3')) {
    const size = bytes.subarray(at + 6, at + 10).reduce((sum, byte) => sum * 128 + (byte & 127), 0);
    const footer = bytes[at + 3] === 4 && bytes[at + 5]! & 0x10 ? 10 : 0;
    at += 10 + size + footer;
    if (at > bytes.length) throw truncated('the file ends inside an ID3 tag');
  }
  return at;
}

/** The offset behind any tags that start at `start`, as they do where tagged files were joined end to end. */
export function skipTags(bytes: Buffer, start: number): number {
  let at = start;
  for (;;) {
    if (hasText(bytes, at, 'ID3')) at = skipId3v2(bytes, at);
    else if (hasText(bytes, at, 'TAG')) at += ID3V1_BYTES;
    else if (hasText(bytes, at, 'APETAGEX') && at + APE_FOOTER_BYTES <= bytes.length) {
      at += APE_FOOTER_BYTES + bytes.readUInt32LE(at + 12);
    } else return at;
  }
}

/** The file without the ID3v1, APE and Lyrics3 tags at its end. */
export function withoutEndTags(bytes: Buffer): Buffer {
  let end = bytes.length;
  for (;;) {
    let size = 0;
    if (hasText(bytes, end - APE_FOOTER_BYTES, 'APETAGEX')) {
      const hasHeader = bytes[end - 9]! & 0x80;
      size = bytes.readUInt32LE(end - 20) + (hasHeader ? APE_FOOTER_BYTES : 0);
    } else if (hasText(bytes, end - 9, 'LYRICS200')) size = Number(bytes.toString('latin1', end - 15, end - 9)) + 15;
    else if (hasText(bytes, end - ID3V1_BYTES, 'TAG')) {
      size = ID3V1_BYTES + (hasText(bytes, end - ID3V1_BYTES - 227, 'TAG+') ? 227 : 0);
    }
    if (!(Number.isInteger(size) && size > 0 && size <= end)) return bytes.subarray(0, end);
    end -= size;
  }
}
