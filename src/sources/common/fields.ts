import { z } from 'zod';
import { type Clip, PLACE_FIELDS } from '../../core/clip.js';
import { Rejection } from '../../core/errors.js';
import type { Drop } from '../../core/reasons.js';
import { lookUp, type Values } from './look-up.js';
import { decodeText } from './metadata.js';

const name = z.string().min(1);

export const fieldsOption = z
  .strictObject({
    id: name.nullish().describe("The row's id. By default `id` or `_id`; failing that, or with null, its key or place"),
    audio: name.optional().describe("The audio: a column, or the ending of a file's name in a tar, such as `flac`"),
    text: name.nullish().describe('The transcript. By default `text` or `txt`; null for audio without transcripts'),
    speaker: name.nullish().describe('The speaker. By default `speaker`; null to leave it out'),
    duration: name.nullish().describe('The length in seconds. By default `duration`; null to leave it out'),
  })
  .default({})
  .describe("The data's own names for these fields, where they differ. A dotted path names a nested field");

export type Fields = z.infer<typeof fieldsOption>;
export type Role = keyof Fields;

/** What a pipeline reads of each row. */
export interface Selection {
  fields: Fields;
  /** The names to put in `clip.meta`. */
  meta: string[];
}

/** One row's metadata, as a source found it. */
export interface Row {
  shard: string;
  /** The id of a row that has none of its own. */
  key: string;
  values: Values;
  /** The row's field names, for an error message. */
  names(): string[];
  /** `values` with each number as the string that the file spells it with, where parsing may have lost digits. */
  spelled?(): Values;
  /** Where the source has usual names of its own. */
  usual?: UsualNames;
}

export type Verdict = { clip: Clip } | { id: string; drop: Drop; path?: string };

export type UsualNames = Record<Role, string[]>;

const USUAL_NAMES: UsualNames = {
  id: ['id', '_id', '__key__'],
  audio: ['mp3', 'audio', 'flac', 'wav', 'ogg', 'opus'],
  text: ['text', 'txt'],
  speaker: ['speaker'],
  duration: ['duration'],
};

export const ROLES = Object.keys(USUAL_NAMES) as Role[];

/** The names that may hold a role's value, best first. */
export function namesFor(role: Role, fields: Fields, usual = USUAL_NAMES): string[] {
  const mapped = fields[role];
  if (mapped === undefined) return usual[role];
  return mapped === null ? [] : [mapped];
}

/** The names that the user gave, and so expects the data to have. */
export const givenNames = ({ fields, meta }: Selection): string[] =>
  [...Object.values(fields), ...meta.filter((field) => !PLACE_FIELDS.includes(field))].filter(
    (given) => typeof given === 'string',
  );

export function listNames(names: string[]): string {
  const shown = names.slice(0, 40).map((each) => each.slice(0, 100));
  return shown.join(', ') + (names.length > shown.length ? ` and ${names.length - shown.length} more` : '') || 'none';
}

export function stringOf(row: Row, role: Role, fields: Fields): string | null | undefined {
  const names = namesFor(role, fields, row.usual);
  const value = lookUp(row.values, names);
  if (value === null || value === undefined) return value;
  if (value instanceof Uint8Array) return decodeText(value, `the ${role}`);
  if (typeof value === 'number' && row.spelled) return String(lookUp(row.spelled(), names));
  if (typeof value !== 'object') return Number.isNaN(value) ? null : String(value);
  const [kind, part] = Array.isArray(value) ? ['a list', '0'] : ['an object', Object.keys(value)[0] ?? 'NAME'];
  const field = names.find((each) => lookUp(row.values, [each]) === value);
  throw new Rejection(
    'bad_metadata',
    `${field} is ${kind}, not text. Name a part of it, as in \`fields: { ${role}: ${field}.${part} }\``,
  );
}

/** A time in seconds, or as `[HH:]MM:SS[.mmm]`. Null for anything else. */
export function secondsOf(value: unknown): number | null {
  let seconds = value;
  if (typeof value === 'string' && value.trim() !== '') {
    const clock = /^\s*\d+(:[0-5]\d){1,2}([.,]\d+)?\s*$/.test(value);
    seconds = clock
      ? value.split(':').reduce((sum, part) => sum * 60 + Number(part.replace(',', '.')), 0)
      : Number(value.normalize('NFKC'));
  }
  return typeof seconds === 'number' && Number.isFinite(seconds) && seconds >= 0 ? seconds : null;
}

function metaOf(row: Row, names: string[]): Values {
  const entries = names.map((field) => {
    const value = lookUp(row.values, [field]);
    if (!row.spelled || !Number.isInteger(value) || Number.isSafeInteger(value)) return [field, value];
    const digits = String(lookUp(row.spelled(), [field]));
    return [field, /^-?\d+$/.test(digits) ? BigInt(digits) : value];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Turns a `Rejection` into the row's verdict, and throws anything else on. */
export function rejected(id: string, error: unknown): Verdict {
  if (!(error instanceof Rejection)) throw error;
  return { id, drop: error.drop };
}

export const idOf = (verdict: Verdict): string => ('clip' in verdict ? verdict.clip.id : verdict.id);

/** Makes a clip of a row. The source adds the audio. */
export function clipOf(row: Row, { fields, meta }: Selection): Verdict {
  let id = row.key;
  try {
    id = stringOf(row, 'id', fields) || id;
    const text = fields.text === null ? null : stringOf(row, 'text', fields);
    if (text === undefined) {
      throw new Rejection(
        'missing_text',
        `no field named ${namesFor('text', fields, row.usual).slice(0, 4).join(' or ')}; the row has: ${listNames(row.names())}. ` +
          'Name the transcript with `fields: { text: NAME }`, or set `fields: { text: null }` if there is none',
      );
    }
    const speaker = stringOf(row, 'speaker', fields) ?? null;
    // An implausible duration counts as unknown, since decoding finds the true length anyway.
    const duration = secondsOf(lookUp(row.values, namesFor('duration', fields, row.usual)));
    return { clip: { id, shard: row.shard, text, speaker, duration, meta: metaOf(row, meta), columns: {} } };
  } catch (error) {
    return rejected(id, error);
  }
}
