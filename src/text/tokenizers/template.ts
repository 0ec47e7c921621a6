import type { Clip } from '../../core/clip.js';
import { Rejection } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';

/** Splitting by it leaves the names at the odd places. */
const PLACEHOLDER = /\{([\p{L}_][\p{L}\p{N}_.]*)\}/u;

export const namesIn = (template: string): string[] => template.split(PLACEHOLDER).filter((_, i) => i % 2 === 1);

export function withinLimit(text: string): string {
  if (text.length <= LIMITS.textLength) return text;
  throw new Rejection('too_large', `the text has ${text.length} characters, and the limit is ${LIMITS.textLength}`);
}

export function transcriptOf({ text }: Clip): string {
  if (text === null) throw new Rejection('missing_text', 'there is no transcript to tokenize');
  return withinLimit(text);
}

/** Returns a function that fills each `{name}`. `trust` sees the template's own words, and never a row's. */
export function compileTemplate(template: string, trust: (text: string) => string) {
  const parts = template.split(PLACEHOLDER).map((part, i) => (i % 2 === 0 ? trust(part) : part));
  return (values: Record<string, unknown>): string =>
    parts
      .map((part, i) => {
        if (i % 2 === 0) return part;
        const value = Object.hasOwn(values, part) ? values[part] : null;
        if (value !== null && value !== undefined && typeof value !== 'object') return String(value);
        throw new Rejection('bad_metadata', `the template needs \`${part}\` as text or a number, and the row has none`);
      })
      .join('');
}
