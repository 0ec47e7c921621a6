import { z } from 'zod';
import type { Clip } from '../core/clip.js';
import type { Drop } from '../core/reasons.js';
import { defineStage } from '../core/stage.js';

const bounds = { min: z.number().optional(), max: z.number().optional() };
const ordered = ({ min = -Infinity, max = Infinity }: { min?: number; max?: number }) => min <= max;
const scalar = z.union([z.string(), z.number(), z.boolean()]);
const values = z.union([scalar, z.array(scalar).min(1)]);
const condition = z.union([
  values,
  z.strictObject({ ...bounds, not: values.optional() }).refine(ordered, '`min` is above `max`'),
]);

const options = z
  .strictObject({
    dropBlankText: z.boolean().default(false).describe('Leave out rows whose transcript is empty or white space'),
    duration: z
      .strictObject(bounds)
      .refine(ordered, '`min` is above `max`')
      .optional()
      .describe('Keep clips from `min` to `max` seconds, inclusive'),
    where: z
      .record(z.string(), condition)
      .default({})
      .describe(
        'Conditions on metadata fields: a value, a list of values, or `{ min, max, not }`. ' +
          'A row that lacks the field passes only a `not`',
      ),
  })
  .refine(
    ({ dropBlankText, duration, where }) => dropBlankText || duration || Object.keys(where).length > 0,
    'has no condition; give it `dropBlankText`, `duration` or `where`',
  );

/** The pass before decoding has `declaredDuration` for `duration`, and lets a clip that declares none through. */
type Options = z.infer<typeof options> & { declaredDuration?: z.infer<typeof options>['duration'] };

/** Metadata is loosely typed, so 7, 7n and "7" are the same value. */
const isAmong = (value: unknown, wanted: z.infer<typeof values>) =>
  value != null &&
  [wanted].flat().some((one) => String(one) === String(value) || (typeof one === 'number' && one === toNumber(value)));

function toNumber(value: unknown): number {
  const numeric = typeof value === 'string' ? value.trim() !== '' : typeof value === 'bigint';
  return typeof value === 'number' ? value : numeric ? Number(value) : Number.NaN;
}

function isWithin(value: unknown, { min, max }: { min?: number; max?: number }): boolean {
  return (min === undefined || toNumber(value) >= min) && (max === undefined || toNumber(value) <= max);
}

function meets(value: unknown, wanted: z.infer<typeof condition>): boolean {
  if (typeof wanted !== 'object' || Array.isArray(wanted)) return isAmong(value, wanted);
  return isWithin(value, wanted) && (wanted.not === undefined || !isAmong(value, wanted.not));
}

function judge(clip: Clip, { dropBlankText, duration, where, declaredDuration }: Options): Drop | undefined {
  if (dropBlankText && !clip.text?.trim()) return { reason: 'blank_text', detail: 'the transcript is blank' };
  for (const [field, wanted] of Object.entries(where)) {
    const value = clip.meta[field];
    if (meets(value, wanted)) continue;
    return { reason: 'field', detail: `\`${field}\` is ${value === undefined ? 'missing' : String(value)}` };
  }
  const wanted = clip.duration === null ? duration : (duration ?? declaredDuration);
  if (!wanted || isWithin(clip.duration, wanted)) return undefined;
  if (clip.duration !== null) return { reason: 'duration', detail: `it lasts ${clip.duration} s` };
  return { reason: 'duration', detail: 'its duration is unknown without a `decode` stage' };
}

export default defineStage<Options>({
  name: 'filter',
  description:
    'Leaves out rows by transcript, duration or metadata, and counts them as filtered. Text and metadata are judged ' +
    'before decoding. Placed before `decode`, it judges the declared duration there and the true one afterwards.',
  module: import.meta.url,
  runs: 'anywhere',
  options,
  fields: ({ where }) => Object.keys(where),
  plan: (_, input) => input,
  divide({ dropBlankText, duration, where }, decoded) {
    const needsNoAudio = dropBlankText || Object.keys(where).length > 0 || !decoded;
    return {
      early: needsNoAudio ? { dropBlankText, where, declaredDuration: decoded ? undefined : duration } : undefined,
      late: duration && { dropBlankText: false, where: {}, duration },
    };
  },
  open: (options) => ({ each: (clip) => judge(clip, options) }),
});
