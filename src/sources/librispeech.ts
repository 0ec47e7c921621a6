import { z } from 'zod';
import { defineSource } from '../core/source.js';
import { treeOptions } from './tree/options.js';

const options = z.strictObject({
  ...treeOptions,
  subsets: z
    .union([z.string(), z.array(z.string().min(1))])
    .nullish()
    .describe('The subsets to read, in this order: a list, or names with commas or spaces between. By default all'),
  fields: z
    .strictObject({ text: z.null().optional().describe('Null to read the audio without its transcripts') })
    .default({})
    .describe('Which fields to read'),
});

export type LibriSpeechOptions = z.infer<typeof options>;

export default defineSource({
  name: 'librispeech',
  description: 'Reads LibriSpeech: `SUBSET/SPEAKER/CHAPTER/*.flac`, with a `.trans.txt` in each chapter',
  options,
  settings: ({ fields }) => ({ fields }),
  open: async (options, _meta, context) =>
    (await import('./tree/librispeech-samples.js')).openLibriSpeech(options, context),
});
