import type { Audio } from '../core/clip.js';

/** The name of an empty chunk that marks a WAV file as cut from a recording whose channels are no longer apart. */
const MARK = 'wcut';
const MARK_AT = 36;
const HEADER = 52;

/** Mono samples as a float WAV file, which decodes to exactly the same. */
export function segmentFile({ samples, rate }: Audio): Uint8Array {
  const file = Buffer.allocUnsafeSlow(HEADER + samples.byteLength);
  file.write(`RIFF....WAVEfmt \x10\0\0\0\x03\0\x01\0........\x04\0\x20\0${MARK}\0\0\0\0data`, 'latin1');
  file.writeUInt32LE(file.length - 8, 4);
  file.writeUInt32LE(rate, 24);
  file.writeUInt32LE(rate * 4, 28);
  file.writeUInt32LE(samples.byteLength, HEADER - 4);
  new Float32Array(file.buffer, HEADER).set(samples);
  return file;
}

export const isSegmentFile = (file: Buffer): boolean => file.toString('latin1', MARK_AT, MARK_AT + 4) === MARK;
