import { z } from 'zod';
import { OptionError } from '../core/errors.js';
import { addColumns, needAudio } from '../core/layout.js';
import { modelOr } from '../core/options.js';
import type { Drop } from '../core/reasons.js';
import { defineStage } from '../core/stage.js';
import { hopOf, MIMI_RATE, type MimiConfig, readMimiConfig } from '../models/mimi/config.js';
import type { MimiSetup } from '../models/mimi/hosted.js';

const CONFIG = 'config.json';
const WEIGHTS = 'model.safetensors';

const options = z.strictObject({
  model: modelOr('kyutai/mimi').describe(
    'A Hub model, or a folder with its config.json and model.safetensors. False gives the default',
  ),
  codebooks: z.int().min(1).max(32).default(8).describe('How many codebooks to compute'),
  window: z
    .union([z.int().min(1).max(8000), z.literal('none')], 'must be a number of steps from 1 to 8000, or `none`')
    .optional()
    .describe(
      "How many 40 ms steps attention sees: by default the checkpoint's, 250 for kyutai/mimi. `none` sees the whole clip, as transformers 4 does",
    ),
});

export interface Assets {
  config: MimiConfig;
  weights: string;
  window: number | 'none';
}

function tooLong(samples: Float32Array, { config, window }: Assets): Drop | undefined {
  const longest = config.max_position_embeddings * hopOf(config);
  if (window !== 'none' || samples.length <= longest) return undefined;
  const detail = `\`window: none\` takes clips of up to ${longest / MIMI_RATE} s; the default window takes any length`;
  return { reason: 'too_large', detail };
}

export default defineStage<z.infer<typeof options>, Assets, z.input<typeof options>>({
  name: 'mimi',
  description: 'Encodes 24 kHz audio with the Mimi codec, and adds `codes`, indexed [codebook][frame]',
  options,
  module: import.meta.url,
  runs: 'device',
  audioOnly: true,

  plan(_, input) {
    needAudio(input, MIMI_RATE);
    return addColumns(input, { codes: { dtype: 'int16', rank: 2 } });
  },

  async prepare({ model, codebooks, window: chosen }, context) {
    const { fetchModel } = await import('../io/models/fetch.js');
    const { paths, checksum, provenance } = await fetchModel(model, [CONFIG, WEIGHTS], context);
    const config = await readMimiConfig(paths[CONFIG]!);
    if (codebooks > config.num_quantizers) {
      throw new OptionError(`${model} has only ${config.num_quantizers} codebooks`, ['codebooks']);
    }
    const window = chosen ?? config.sliding_window;
    return {
      assets: { config, weights: paths[WEIGHTS]!, window },
      settings: { checksum, codebooks, window },
      provenance,
      facts: { codec: { name: 'mimi', codebookSize: config.codebook_size, rates: new Array(codebooks).fill(1) } },
    };
  },

  async open({ codebooks }, assets, device) {
    const { hostCodec } = await import('../models/hosting/hosted-codec.js');
    return hostCodec<MimiSetup>(
      new URL('../models/mimi/hosted.js', import.meta.url),
      {
        config: assets.config,
        path: assets.weights,
        window: assets.window === 'none' ? Number.POSITIVE_INFINITY : assets.window,
        codebooks,
        device,
      },
      (clip, data) => {
        clip.columns.codes = { data, width: data.length / codebooks };
      },
      (samples) => tooLong(samples, assets),
    );
  },
});
