import { z } from 'zod';
import { addColumns } from '../core/layout.js';
import { modelFile } from '../core/options.js';
import { defineStage } from '../core/stage.js';
import { needFeatures, prepareHead } from '../models/indextts2/head.js';
import type { HeadSetup } from '../models/indextts2/hosted.js';

const options = z.strictObject({
  model: z
    .string()
    .min(1)
    .default('amphion/MaskGCT')
    .describe("The Hub model or folder that holds `weights`. The default's licence forbids commercial use"),
  weights: modelFile.default('semantic_codec/model.safetensors').describe('A safetensors file or torch archive in it'),
});

export default defineStage<z.infer<typeof options>, HeadSetup>({
  name: 'semanticCodes',
  description: "Adds `codes`: for each row of `semantic`, a code of MaskGCT's semantic codec",
  options,
  module: import.meta.url,
  runs: 'device',
  audioOnly: true,

  plan(_, input) {
    needFeatures(input);
    return addColumns(input, { codes: { dtype: 'int32', rank: 1 } });
  },

  prepare: (options, context, facts) => prepareHead('codes', options, context, facts),

  async open(_, assets, device) {
    const { hostHead } = await import('../models/indextts2/client.js');
    const encode = await hostHead<Int32Array>(assets, device);
    return {
      async batch(clips) {
        for (const [i, codes] of (await encode(clips)).entries()) clips[i]!.columns.codes = codes.slice();
      },
    };
  },
});
