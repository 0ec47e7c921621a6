import { createHash } from 'node:crypto';

/** The SHA-256 of the pieces, one after the other, in hex. */
export const digest = (...pieces: (string | NodeJS.ArrayBufferView)[]): string =>
  pieces.reduce((hash, piece) => hash.update(piece), createHash('sha256')).digest('hex');
