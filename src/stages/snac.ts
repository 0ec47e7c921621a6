import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { addColumns, needAudio } from '../core/layout.js';
import { modelOr } from '../core/options.js';
import { defineStage } from '../core/stage.js';
import { ratesOf, readSnacConfig, SNAC_RATE } from '../models/snac/config.js';
import type { SnacSetup } from '../models/snac/hosted.js';

const CONFIG = 'config.json';
const WEIGHTS = ['pytorch_model.bin', 'model.safetensors'];

const options = z.strictObject({
  model: modelOr('hubertsiuzdak/snac_24khz').describe(
    'A Hub model, or a folder with its config.json and weights. False gives the default',
  ),
  weights: z
    .string()
    .regex(/^\w[^/\\]*$/, 'must be the name of a file beside config.json')
    .optional()
    .describe(
      'The file of weights, a torch archive or safetensors: by default pytorch_model.bin, or model.safetensors in a folder that has only that',
    ),
});

export default defineStage<z.infer<typeof options>, Omit<SnacSetup, 'device'>, z.input<typeof options>>({
  name: 'snac',
  description:
    'Encodes 24 kHz audio with the SNAC codec, and adds `codes`: three rows, with 1, 2 and 4 codes per 2,048 samples',
  options,
  module: import.meta.url,
  runs: 'device',
  audioOnly: true,

  plan(_, input) {
    needAudio(input, SNAC_RATE);
    return addColumns(input, { codes: { dtype: 'int16', rank: 2 } });
  },

  async prepare({ model, weights }, context) {
    const { fetchModel } = await import('../io/models/fetch.js');
    const file = weights ?? WEIGHTS.find((name) => existsSync(join(model, name))) ?? WEIGHTS[0]!;
    const { paths, checksum, provenance } = await fetchModel(model, [CONFIG, file], context);
    const config = await readSnacConfig(paths[CONFIG]!);
    return {
      assets: { config, path: paths[file]! },
      settings: { checksum },
      provenance,
      facts: { codec: { name: 'snac', codebookSize: config.codebook_size, rates: ratesOf(config) } },
    };
  },

  async open(_, assets, device) {
    const { hostCodec } = await import('../models/hosting/hosted-codec.js');
    const module = new URL('../models/snac/hosted.js', import.meta.url);
    const rates = ratesOf(assets.config);
    const width = rates.reduce((sum, rate) => sum + rate);
    return hostCodec<SnacSetup>(module, { ...assets, device }, (clip, codes) => {
      let end = 0;
      clip.columns.codes = rates.map((rate) => {
        const start = end;
        end += (codes.length / width) * rate;
        return codes.slice(start, end);
      });
    });
  },
});
