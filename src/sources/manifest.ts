import { z } from 'zod';
import { asJson } from '../core/json.js';
import { defineSource } from '../core/source.js';
import { inputOptions } from '../io/inputs/inputs.js';
import { fieldsOption } from './common/fields.js';
import { channelOption } from './recordings/options.js';

const name = z.string().min(1);

function isEncoding(label: string): boolean {
  try {
    return Boolean(new TextDecoder(label));
  } catch {
    return false;
  }
}

const fields = fieldsOption
  .unwrap()
  .extend({
    id: name.nullish().describe("The row's id. By default `id` or the like; failing that, the audio's name"),
    audio: name.optional().describe("The audio's path or URL. By default `audio`, `file_name`, `path` or the like"),
    text: name.nullish().describe('The transcript. By default `text`, `sentence` or the like; null if there is none'),
    offset: name
      .nullish()
      .describe('Where the clip begins in a longer recording, in seconds. By default `offset`; null for whole files'),
    end: name.nullish().describe('Where it ends, in seconds, for rows that have this in place of a duration'),
  })
  .default({})
  .describe("The manifest's own names for these fields. A dotted path names a nested field");

const options = z.strictObject({
  ...inputOptions,
  audioRoot: z
    .union([z.string(), z.array(name)])
    .nullish()
    .describe("Folders or http(s) URLs to look for the audio in, before the manifest's own folder"),
  fields,
  header: z
    .union([z.boolean(), z.array(name).min(1)])
    .optional()
    .describe('Whether a row names the columns, or the names for a file without one. By default, told from the file'),
  delimiter: z
    .string()
    .regex(/^[\t -!#-~]$/, 'give one ASCII character, such as ";" or "\\t"')
    .optional()
    .describe('What separates the cells. By default a comma, semicolon, tab or pipe, told from the file'),
  quotes: z
    .boolean()
    .optional()
    .describe('Whether double quotes enclose cells, or are always text. By default, told from the file'),
  encoding: name
    .refine(isEncoding, 'not a known encoding; try windows-1252, utf-16le, gbk or shift_jis')
    .optional()
    .describe('For a manifest that is not UTF-8: `windows-1252`, `utf-16le`, `gbk` and so on'),
  channel: channelOption,
  shardKilobytes: z
    .number()
    .positive()
    .default(512)
    .describe('How much of a manifest makes a shard, the unit that `--shard` shares out'),
});

export type ManifestOptions = z.infer<typeof options>;

export default defineSource({
  name: 'manifest',
  description: 'Reads JSON Lines, CSV, TSV or pipe-separated rows that each name an audio file, or a segment of one',
  options,
  settings: ({ fields, header, delimiter, quotes, encoding, channel }) =>
    asJson({ fields, header, delimiter, quotes, encoding, channel }),
  open: async (options, meta, context) => (await import('./manifest/open.js')).openManifests(options, meta, context),
});
