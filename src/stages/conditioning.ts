import { z } from 'zod';
import type { Clip, Matrix } from '../core/clip.js';
import { addColumns } from '../core/layout.js';
import { modelFile } from '../core/options.js';
import type { Drop } from '../core/reasons.js';
import { defineStage } from '../core/stage.js';
import type { Conditioning } from '../models/indextts2/conditioning.js';
import { needFeatures, prepareHead } from '../models/indextts2/head.js';
import type { HeadSetup } from '../models/indextts2/hosted.js';

/** The first convolution spans three rows and halves them, and the table of positions ends at 5,000. */
const ROWS = { fewest: 3, most: 10_000 };

const options = z.strictObject({
  model: z
    .string()
    .min(1)
    .default('IndexTeam/IndexTTS-2')
    .describe("The Hub model or folder that holds `weights`. The default's licence restricts commercial use"),
  weights: modelFile
    .default('gpt.pth')
    .describe('The GPT checkpoint in it, a torch archive or safetensors, with its tensors at the top or under `model`'),
});

function unfit({ columns }: Clip): Drop | undefined {
  const { data, width } = columns.semantic as Matrix;
  if (Number(columns.semantic_valid) < ROWS.fewest) {
    return { reason: 'too_short', detail: 'conditioning takes at least 75 ms of audio' };
  }
  if (data.length / width <= ROWS.most) return undefined;
  return { reason: 'too_large', detail: 'conditioning takes at most 200 s of audio' };
}

export default defineStage<z.infer<typeof options>, HeadSetup>({
  name: 'conditioning',
  description:
    "Adds IndexTTS2's description of a clip as a prompt: `condition`, 32 rows of 1,280 for the speaker, and `emo_vec`, 1,280 values for the emotion",
  options,
  module: import.meta.url,
  runs: 'device',
  audioOnly: true,

  plan(_, input) {
    needFeatures(input);
    return addColumns(input, { condition: { dtype: 'float32', rank: 2 }, emo_vec: { dtype: 'float32', rank: 1 } });
  },

  prepare: (options, context, facts) => prepareHead('conditioning', options, context, facts),

  async open(_, assets, device) {
    const { hostHead } = await import('../models/indextts2/client.js');
    const describe = await hostHead<Conditioning>(assets, device);
    return {
      async batch(clips) {
        const verdicts = clips.map(unfit);
        const kept = clips.filter((_, i) => !verdicts[i]);
        for (const [i, { condition, emotion }] of (await describe(kept)).entries()) {
          kept[i]!.columns.condition = { data: condition.slice(), width: emotion.length };
          kept[i]!.columns.emo_vec = emotion.slice();
        }
        return verdicts;
      },
    };
  },
});
