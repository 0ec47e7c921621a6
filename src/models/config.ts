// For reading a checkpoint's config.json.
import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { messageOf, RunError } from '../core/errors.js';

export const size = z.int().min(1).max(65_536);

export const only = <T extends string | number | boolean | null>(value: T) =>
  z.literal(value, `only ${JSON.stringify(value)} is supported`);

/** `advice` follows any complaint. */
export async function readConfig<T>(path: string, schema: z.ZodType<T>, advice: string): Promise<T> {
  const refuse = (why: string) => new RunError(`${path}: ${why}. ${advice}`);
  const json: unknown = await readFile(path, 'utf8')
    .then(JSON.parse)
    .catch((error) => Promise.reject(refuse(messageOf(error))));
  const { data, error } = schema.safeParse(json);
  if (error) throw refuse(error.issues.map((issue) => [...issue.path, issue.message].join(': ')).join('; '));
  return data;
}
