import { z } from 'zod';
import { defineSource } from '../core/source.js';
import { treeOptions } from './tree/options.js';

const options = z.strictObject({
  ...treeOptions,
  pairs: z
    .string()
    .nullish()
    .describe('A file with the paths of a question and its answer on each line. By default `pairs.txt` in the folder'),
});

export type InstructOptions = z.infer<typeof options>;

export default defineSource({
  name: 'instructs2s',
  description:
    'Reads the audio of InstructS2S, each file once: those in `pairs.txt`, or else every ' +
    '`NAME/NAME-TURN-user.wav` and `-assistant.wav`',
  options,
  settings: () => ({}),
  open: async (options, _meta, context) =>
    (await import('./tree/instructs2s-samples.js')).openInstruct(options, context),
});
