import { z } from 'zod';
import type { NumberArray } from '../core/clip.js';
import { OptionError } from '../core/errors.js';
import { addColumns, needColumn } from '../core/layout.js';
import { toRows } from '../core/rows.js';
import { defineStage, type Facts } from '../core/stage.js';
import { interleaver, REPEATS } from '../text/sequence/interleave.js';
import { findOverlap, TOKEN_LAYOUTS, type TokenLayout, tokenLayout } from '../text/sequence/token-layouts.js';

/** The label that PyTorch's cross-entropy leaves out. */
const IGNORED = -100;
const NAMES = Object.keys(TOKEN_LAYOUTS) as (keyof typeof TOKEN_LAYOUTS)[];

const options = z.strictObject({
  layout: z.union([z.enum(NAMES), tokenLayout]).describe('The ids of the markers and the audio: a name, or your own'),
  dropRepeats: z
    .enum(REPEATS)
    .default('none')
    .describe('Leave out a frame whose first code, or every code, equals that of the one before. This shortens speech'),
  maskPrompt: z.boolean().default(false).describe('Set `labels` to -100 up to and including `endOfHuman`'),
});

export interface Assets {
  ids: TokenLayout;
  codec: NonNullable<Facts['codec']>;
}

export default defineStage<z.infer<typeof options>, Assets, z.input<typeof options>>({
  name: 'sequence',
  description: 'Joins `text_ids` and `codes` into `input_ids`, `labels` and `attention_mask`, as VyvoTTS trains on.',
  options,
  module: import.meta.url,
  runs: 'anywhere',
  audioOnly: true,

  plan(_, input) {
    needColumn(input, 'text_ids', '`tokenize`');
    needColumn(input, 'codes', '`mimi` or `snac`');
    return addColumns(input, {
      input_ids: { dtype: 'int32', rank: 1 },
      labels: { dtype: 'int32', rank: 1 },
      attention_mask: { dtype: 'int8', rank: 1 },
    });
  },

  async prepare({ layout, dropRepeats, maskPrompt }, context, { codec, vocabulary = 0 }) {
    if (!codec) throw new OptionError('needs the `codes` of a codec; put `mimi` or `snac` before it');
    const known = typeof layout === 'string' ? TOKEN_LAYOUTS[layout] : undefined;
    const ids = known?.ids ?? (layout as TokenLayout);
    const audioTokens = codec.codebookSize * codec.rates.reduce((sum, rate) => sum + rate, 0);
    const meant = known && `\`${layout}\` is meant for the ${known.vocabulary} tokens of ${known.tokenizer}`;
    const overlap = findOverlap(ids, audioTokens, vocabulary);
    if (overlap) throw new OptionError(meant ? `${overlap}; ${meant}` : overlap, ['layout']);
    if (known && vocabulary > 0 && vocabulary !== known.vocabulary) {
      context.log(`the layout ${meant}, and this tokenizer has ${vocabulary}`);
    }
    const embeddings = Math.max(ids.audioStart + audioTokens - 1, ...Object.values(ids)) + 1;
    return {
      assets: { ids, codec },
      settings: { layout: ids, dropRepeats, maskPrompt },
      provenance: { vocab_size: String(embeddings) },
    };
  },

  open({ dropRepeats, maskPrompt }, { ids, codec }) {
    const interleave = interleaver(codec, ids.audioStart, dropRepeats);
    return {
      each({ columns }) {
        const prompt = [ids.startOfHuman, ...(columns.text_ids as NumberArray), ids.endOfText, ids.endOfHuman];
        const head = [...prompt, ids.startOfAi, ids.startOfSpeech];
        const audio = interleave(toRows(columns.codes));
        const all = new Int32Array(head.length + audio.length + 2);
        all.set(head);
        all.set(audio, head.length);
        all.set([ids.endOfSpeech, ids.endOfAi], all.length - 2);
        columns.input_ids = all;
        columns.labels = all.slice().fill(IGNORED, 0, maskPrompt ? prompt.length : 0);
        columns.attention_mask = new Int8Array(all.length).fill(1);
      },
    };
  },
});
