import { z } from 'zod';
import { defineSource } from '../core/source.js';
import { fieldsOption } from './common/fields.js';
import { treeOptions } from './tree/options.js';

const options = z.strictObject({
  ...treeOptions,
  match: z
    .string()
    .min(1)
    .optional()
    .describe('A glob that the audio files must match: by name (`*.wav`) or, if it has a slash, by path (`p22*/**`)'),
  transcripts: z
    .string()
    .min(1)
    .optional()
    .describe('A second folder, laid out like the first, that holds the transcripts'),
  speaker: z.string().min(1).optional().describe("One name for all clips, in place of their folders' names"),
  fields: fieldsOption,
});

export type FolderOptions = z.infer<typeof options>;

export default defineSource({
  name: 'folder',
  description: 'Reads audio files that each have a `.txt` or `.json` of the same name, flat or in a folder per speaker',
  options,
  settings: ({ fields }) => ({ fields }),
  open: async (options, meta, context) => (await import('./tree/folder-samples.js')).openFolder(options, meta, context),
});
