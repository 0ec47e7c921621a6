import { z } from 'zod';
import { addColumns, needAudio } from '../core/layout.js';
import { modelFile } from '../core/options.js';
import { defineStage } from '../core/stage.js';
import { encoding, lengthWithin } from '../models/codec.js';
import type { EmovaSetup } from '../models/emova/hosted.js';

const RATE = 16_000;
/** The original cannot mirror the ends of a shorter clip. */
const SAMPLES = { fewest: 257, most: Number.POSITIVE_INFINITY };

const options = z.strictObject({
  model: z
    .string()
    .min(1)
    .default('Emova-ollm/emova_speech_tokenizer_hf')
    .describe('The Hub model or folder that holds `weights`'),
  weights: modelFile.default('model.safetensors').describe('A safetensors file or torch archive in it'),
  collapse: z
    .boolean()
    .default(true)
    .describe('Keeps one of each run of equal codes, as the original does. Without it there are 25 codes a second'),
});

export default defineStage<z.infer<typeof options>, string>({
  name: 'emova',
  description: "Encodes 16 kHz audio with EMOVA's speech tokenizer, and adds `codes`, a list of ids below 4,096",
  options,
  module: import.meta.url,
  runs: 'device',
  audioOnly: true,

  plan(_, input) {
    needAudio(input, RATE);
    return addColumns(input, { codes: { dtype: 'int16', rank: 1 } });
  },

  async prepare({ model, weights, collapse }, context) {
    const { fetchModel } = await import('../io/models/fetch.js');
    const { paths, checksum, provenance } = await fetchModel(model, [weights], context);
    return {
      assets: paths[weights]!,
      settings: { checksum, collapse },
      provenance,
    };
  },

  async open({ collapse }, path, device) {
    const { host } = await import('../models/hosting/host.js');
    const module = new URL('../models/emova/hosted.js', import.meta.url);
    return encoding(
      await host<EmovaSetup, Float32Array[], Int16Array[]>(module, { path, device }),
      (clip, codes) => {
        clip.columns.codes = codes.filter((code, i) => !collapse || code !== codes[i - 1]);
      },
      lengthWithin(SAMPLES, RATE),
    );
  },
});
