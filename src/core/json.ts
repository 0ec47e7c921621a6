import type { Json } from './clip.js';

export const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** `value` as it will be when read back from a file. */
export const asJson = (value: unknown): Json => JSON.parse(JSON.stringify(value ?? null));
