import type { Json } from './clip.js';

export const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** `value` as it will be when read back from a file. */
export const asJson = (value: unknown): Json => JSON.parse(JSON.stringify(value ?? null));

/** The whole lines of a JSON Lines file that wavemill wrote. */
export function jsonLines<Line>(bytes: Uint8Array | undefined): Line[] {
  const lines = new TextDecoder().decode(bytes).split('\n');
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}
