import { z } from 'zod';
import { OptionError } from '../core/errors.js';
import { needColumn } from '../core/layout.js';
import { defineClipSink, perClipOptions } from './per-clip/define.js';

const pairs = z.strictObject({
  perTarget: z.int().min(1).max(100).default(2).describe('How many other clips of its speaker prompt each clip'),
  seed: z.int().default(2025).describe('Decides which those are'),
  maxTextIds: z.int().min(1).default(600).describe('A clip with more text ids is no target, as the model has no room'),
  maxCodes: z.int().min(1).default(1815).describe('Nor is one with more codes'),
  speaker: z
    .string()
    .nullish()
    .describe("The speaker of clips that have none. By default, their file's name up to its first underscore"),
});

const options = z.strictObject({
  ...perClipOptions,
  pairs: pairs.prefault({}).describe('How the prompt and target pairs are made. A change needs no clip made again'),
  stats: z
    .record(z.string(), z.string())
    .default({})
    .describe('Further entries for stats.json, such as `tokenizer` and `gpt_checkpoint`'),
});

export type IndexTts2Options = z.infer<typeof options>;

export default defineClipSink({
  name: 'indextts2',
  description: "Writes what IndexTTS2's GPT trainer reads: four .npy files per clip, manifests, and prompt pairs",
  options,
  needs(_, layout) {
    needColumn(layout, 'text_ids', '`- indexText: {}`');
    needColumn(layout, 'codes', '`- semanticCodes: {}`');
    for (const column of ['condition', 'emo_vec']) needColumn(layout, column, '`- conditioning: {}`');
    if (layout.columns.codes!.rank !== 1) throw new OptionError('needs one list of codes, as `semanticCodes` gives');
    return ['text_ids', 'codes', 'condition', 'emo_vec', { language: 'string' as const }];
  },
  format: async (options) => (await import('./per-clip/indextts2-format.js')).indexTts2Format(options),
});
