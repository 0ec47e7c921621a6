import { createHash } from 'node:crypto';

/** The SHA-256 of the pieces, one after the other, in hex. */
export const digest = (...pieces: (string | NodeJS.ArrayBufferView)[]): string =>
  pieces.reduce((hash, piece) => hash.update(piece), createHash('sha256')).digest('hex');

/** The same for a large file: in slices, so that the main thread keeps answering. */
export async function sha256(bytes: Uint8Array): Promise<string> {
  const hash = createHash('sha256');
  for (let start = 0; start < bytes.length; start += 2 ** 23) {
    if (start > 0) await new Promise(setImmediate);
    hash.update(bytes.subarray(start, start + 2 ** 23));
  }
  return hash.digest('hex');
}
