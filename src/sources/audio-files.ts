import { z } from 'zod';
import { OptionError } from '../core/errors.js';
import { defineSource, type SourceSpec } from '../core/source.js';
import folder from './folder.js';
import instructs2s from './instructs2s.js';
import librispeech from './librispeech.js';
import manifest from './manifest.js';

const NO_TEXT = { text: null };
/** The layout that each of these options belongs to. */
const OWNERS = { audioRoot: 'manifest', subsets: 'librispeech', pairs: 'instructs2s' } as const;

export default defineSource({
  name: 'audioFiles',
  description:
    'Reads whole audio files without transcripts, as `manifest`, `librispeech`, `instructs2s` or `folder` does, ' +
    'so that one var can choose the layout',
  options: z.strictObject({
    layout: z.enum(['manifest', 'librispeech', 'instructs2s', 'folder']).describe('Which of those sources reads them'),
    input: z.string().min(1).describe('The manifest, or the folder'),
    audioRoot: z.string().default('').describe('For `manifest`: where the audio is, if not beside it'),
    subsets: z
      .union([z.string(), z.array(z.string())])
      .default('')
      .describe('For `librispeech`: the subsets. By default all'),
    pairs: z.string().default('').describe('For `instructs2s`: the list of pairs, if not `pairs.txt` in the folder'),
  }),
  // A file is the same clip in any layout, so one output can gather several corpora.
  settings: () => ({}),
  open(options, meta, context) {
    const { layout, input, audioRoot, subsets, pairs } = options;
    for (const name of Object.keys(OWNERS) as (keyof typeof OWNERS)[]) {
      if (options[name].length > 0 && layout !== OWNERS[name]) {
        throw new OptionError(`is for the layout ${OWNERS[name]}, not ${layout}`, [name]);
      }
    }
    const choices: Record<typeof layout, [SourceSpec, object]> = {
      manifest: [manifest, { files: input, audioRoot, fields: { ...NO_TEXT, offset: null } }],
      librispeech: [librispeech, { path: input, subsets, fields: NO_TEXT }],
      instructs2s: [instructs2s, { path: input, pairs }],
      folder: [folder, { path: input, fields: NO_TEXT }],
    };
    const [spec, given] = choices[layout];
    return spec.open(spec.options.parse(given), meta, context);
  },
});
