import { z } from 'zod';
import type { Context } from '../../core/context.js';
import { OptionError } from '../../core/errors.js';
import { keepSecret } from '../redact.js';
import type { InputFile } from './input-file.js';

export type { InputFile } from './input-file.js';

const location = z.string().min(1);
const headerName = z
  .string()
  .regex(/^[\w!#$%&'*+.^`|~-]+$/, 'not a valid header name')
  .refine(
    (name) =>
      !/^(range|accept-encoding|content-length|transfer-encoding|connection|keep-alive|upgrade|expect)$/i.test(name),
    'this header cannot be set',
  );
const variable = z.strictObject({
  env: z
    .string()
    .regex(/^[A-Za-z_]\w*$/, 'give the name of an environment variable, not its value')
    .describe("The name of the environment variable that holds the header's value."),
});

/** The options that say where a source's files are. */
export const inputOptions = {
  files: z
    .union([location, z.array(location).min(1)])
    .describe(
      'One location or a list: a path, an http(s) URL or `hf://datasets/owner/name[@revision]/path`. ' +
        'Brace ranges work everywhere, globs on disk and on the Hub.',
    ),
  headers: z
    .record(headerName, variable)
    .optional()
    .describe(
      'Headers for http(s) locations, each read from an environment variable: `{ Authorization: { env: MY_TOKEN } }`.',
    ),
};

export interface InputOptions {
  files: string | string[];
  headers?: Record<string, { env: string }>;
}

export function headerValues(headers: InputOptions['headers'] = {}): Record<string, string> {
  const values = Object.entries(headers).map(([name, { env }]) => {
    const value = process.env[env]?.trim();
    if (!value || /[^\t\x20-\x7e]/.test(value)) {
      const fault = value ? 'holds a character that a header cannot' : 'is not set';
      throw new OptionError(`the environment variable ${env}, for the header ${name}, ${fault}`, ['headers', name]);
    }
    keepSecret(value);
    return [name.toLowerCase(), value];
  });
  return Object.fromEntries(values);
}

/** The files that the options name: at least one, each once, in the order given and with globs sorted. */
export async function listInputs({ files, headers }: InputOptions, context: Context): Promise<InputFile[]> {
  const values = headerValues(headers);
  const { list } = await import('./listing.js');
  return list([files].flat(), values, context);
}
