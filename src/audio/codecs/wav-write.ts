import type { Audio } from '../../core/clip.js';

/** A 16-bit WAV file. Samples are clipped to [-1, 1], multiplied by 32767 and truncated. */
export function encodeWav({ samples, rate }: Audio): Uint8Array {
  const file = Buffer.alloc(44 + 2 * samples.length);
  file.write('RIFF....WAVEfmt \x10\0\0\0\x01\0\x01\0........\x02\0\x10\0data', 'latin1');
  file.writeUInt32LE(file.length - 8, 4);
  file.writeUInt32LE(rate, 24);
  file.writeUInt32LE(2 * rate, 28);
  file.writeUInt32LE(2 * samples.length, 40);
  const values = new Int16Array(file.buffer, file.byteOffset + 44, samples.length);
  for (let i = 0; i < samples.length; i++) values[i] = Math.fround(Math.max(-1, Math.min(1, samples[i]!)) * 32767);
  return file;
}
