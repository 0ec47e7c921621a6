import { z } from 'zod';
import { PLACE_FIELDS } from '../core/clip.js';
import { OptionError } from '../core/errors.js';
import { needColumn } from '../core/layout.js';
import { defineClipSink, perClipOptions } from './per-clip/define.js';

const options = z.strictObject({
  ...perClipOptions,
  speaker: z.string().min(1).default('default').describe('The folder of the clips that have no speaker'),
  tests: z
    .int()
    .min(0)
    .max(1000)
    .default(2)
    .describe("How many of a speaker's clips get a picture and a sound in `tests/`"),
  compress: z.boolean().default(false).describe("Deflate the clips' .npz files"),
  embeds: z
    .enum(['mean', 'zeros'])
    .default('mean')
    .describe(
      "What embeds.npz holds: the mean of the clips' `speakerEmbedding`, or 512 zeros for a model of one voice",
    ),
});

export type Tacotron2Options = z.infer<typeof options>;

export default defineClipSink({
  name: 'tacotron2',
  description: 'Writes the dataset of Soju06/Tacotron2: a folder per speaker, with an .npz of mel and symbols per clip',
  options,
  kind: 'flat',
  needs({ embeds, tests }, layout) {
    needColumn(layout, 'mel', '`- mel: {}`');
    needColumn(layout, 'symbols', '`- symbols: {}`');
    if (!layout.recipe?.mel)
      throw new OptionError('needs the `mel` stage in the same pipeline, to record its settings');
    if (embeds === 'mean') needColumn(layout, 'speaker_embedding', '`- speakerEmbedding: {}`');
    return tests > 0
      ? ['mel', 'symbols', 'audio', ...PLACE_FIELDS.map((name) => ({ [name]: 'int' as const }))]
      : ['mel', 'symbols'];
  },
  format: async (options, layout) => (await import('./per-clip/tacotron2-format.js')).tacotron2Format(options, layout),
});
