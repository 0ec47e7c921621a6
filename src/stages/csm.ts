import { z } from 'zod';
import type { NumberArray } from '../core/clip.js';
import { OptionError, Rejection } from '../core/errors.js';
import { addColumns, needColumn } from '../core/layout.js';
import { toRows } from '../core/rows.js';
import { defineStage } from '../core/stage.js';

const CODEBOOKS = 32;
const WIDTH = CODEBOOKS + 1;
const MIMI = `\`- mimi: { codebooks: ${CODEBOOKS} }\``;

export default defineStage({
  name: 'csm',
  description: "Lays `text_ids` and `codes` out as the frames of Sesame's CSM: `tokens` and `tokens_mask`, 33 wide.",
  options: z.strictObject({
    form: z
      .enum(['sesame', 'script'])
      .default('sesame')
      .describe(
        "`sesame` ends with the all-zero frame on which generation stops. `script`, csm-training's form, has no " +
          "such frame, and has -1 in an audio frame's text column",
      ),
    maxFrames: z.int().min(1).default(2048).describe("A row with more frames is rejected. The default is CSM's limit"),
  }),
  module: import.meta.url,
  runs: 'anywhere',
  audioOnly: true,

  plan(_, input) {
    needColumn(input, 'text_ids', '`tokenize`');
    needColumn(input, 'codes', MIMI);
    return addColumns(input, { tokens: { dtype: 'int32', rank: 2 }, tokens_mask: { dtype: 'bool', rank: 2 } });
  },

  async prepare(options, _, { codec }) {
    if (codec?.rates.length !== CODEBOOKS || codec.rates.some((rate) => rate !== 1)) {
      const found = codec ? `, not ${codec.rates.length} of ${codec.name}` : '';
      throw new OptionError(`needs ${CODEBOOKS} codebooks of one rate${found}; put ${MIMI} before it`);
    }
    return { assets: undefined, settings: options };
  },

  open: ({ form, maxFrames }) => ({
    each({ columns }) {
      const text = columns.text_ids as NumberArray;
      const codes = toRows(columns.codes);
      const frames = text.length + codes[0]!.length + (form === 'sesame' ? 1 : 0);
      if (frames > maxFrames)
        throw new Rejection('too_large', `it has ${frames} frames; \`maxFrames\` is ${maxFrames}`);
      const tokens = new Int32Array(frames * WIDTH);
      const mask = new Uint8Array(frames * WIDTH);
      for (let frame = 0; frame < frames; frame++) {
        const [start, last] = [frame * WIDTH, frame * WIDTH + CODEBOOKS];
        if (frame < text.length) {
          tokens[last] = text[frame]!;
          mask[last] = 1;
          continue;
        }
        for (let book = 0; book < CODEBOOKS; book++) tokens[start + book] = codes[book]![frame - text.length] ?? 0;
        if (form === 'script') tokens[last] = -1;
        mask.fill(1, start, last);
      }
      columns.tokens = { data: tokens, width: WIDTH };
      columns.tokens_mask = { data: mask, width: WIDTH };
    },
  }),
});
