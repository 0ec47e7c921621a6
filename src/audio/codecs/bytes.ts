import { Rejection } from '../../core/errors.js';

/** Whether the bytes at `at` spell `text`, one byte a character. */
export function hasText(bytes: Buffer, at: number, text: string): boolean {
  for (let i = 0; i < text.length; i++) if (bytes[at + i] !== text.charCodeAt(i)) return false;
  return true;
}

export const truncated = (detail: string): Rejection => new Rejection('truncated_audio', detail);
export const undecodable = (detail: string): Rejection => new Rejection('undecodable_audio', detail);

/**
 * A most-significant-bit-first CRC with no initial value or final inversion, as FLAC and Ogg use. The returned
 * function continues `crc` over a range, four bytes a step.
 */
export function checksum(width: 16 | 32, polynomial: number) {
  const unused = 32 - width;
  const table = new Int32Array(4 * 256);
  for (let i = 0; i < table.length; i++) {
    let value = i < 256 ? i << 24 : table[i - 256]!;
    for (let bit = 0; bit < 8; bit++) value = (value << 1) ^ (value < 0 ? polynomial << unused : 0);
    table[i] = value;
  }
  return (bytes: Uint8Array, start: number, end: number, crc = 0): number => {
    let value = crc << unused;
    let at = start;
    for (; at + 4 <= end; at += 4) {
      value =
        table[768 + ((value >>> 24) ^ bytes[at]!)]! ^
        table[512 + (((value >>> 16) & 255) ^ bytes[at + 1]!)]! ^
        table[256 + (((value >>> 8) & 255) ^ bytes[at + 2]!)]! ^
        table[(value & 255) ^ bytes[at + 3]!]!;
    }
    for (; at < end; at++) value = (value << 8) ^ table[(value >>> 24) ^ bytes[at]!]!;
    return value >>> unused;
  };
}
