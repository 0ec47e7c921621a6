import { z } from 'zod';
import { OptionError } from '../core/errors.js';
import { addColumns, needAudio } from '../core/layout.js';
import { modelFile } from '../core/options.js';
import { defineStage } from '../core/stage.js';
import { encoding, lengthWithin } from '../models/codec.js';
import { readW2vBertConfig } from '../models/indextts2/config.js';
import type { W2vBertSetup } from '../models/indextts2/hosted.js';

const CONFIG = 'config.json';
const WEIGHTS = 'model.safetensors';
const RATE = 16_000;
/** A variance takes two frames. Attention's memory grows with the square of the length. */
const SAMPLES = { fewest: 560, most: 200 * RATE };

const options = z.strictObject({
  model: z
    .string()
    .min(1)
    .default('facebook/w2v-bert-2.0')
    .describe('A Hub model, or a folder with its config.json and model.safetensors'),
  layer: z.int().min(1).default(17).describe('The layer whose output is taken, counted from 1. Later ones do not run'),
  stats: z.string().min(1).default('IndexTeam/IndexTTS-2').describe('The Hub model or folder that holds `statsFile`'),
  statsFile: modelFile
    .default('wav2vec2bert_stats.pt')
    .describe("A torch archive or safetensors file with the `mean` and `var` of that layer's channels"),
});

export default defineStage<z.infer<typeof options>, W2vBertSetup>({
  name: 'w2vBert',
  description:
    "Adds the intermediate columns `semantic`, w2v-BERT 2.0's standardised features of 16 kHz audio as [row][channel] at 50 Hz, and `semantic_valid`, how many rows hold no padding",
  options,
  module: import.meta.url,
  runs: 'device',
  audioOnly: true,

  plan(_, input) {
    needAudio(input, RATE);
    return addColumns(input, {
      semantic: { dtype: 'float32', rank: 2, intermediate: true },
      semantic_valid: { dtype: 'int32', rank: 0, intermediate: true },
    });
  },

  async prepare({ model, layer, stats, statsFile }, context) {
    const { fetchModel } = await import('../io/models/fetch.js');
    const statistics = await fetchModel(stats, [statsFile], context);
    const { paths, checksum, provenance } = await fetchModel(model, [CONFIG, WEIGHTS], context);
    const config = await readW2vBertConfig(paths[CONFIG]!);
    if (layer > config.num_hidden_layers) {
      throw new OptionError(`${model} has only ${config.num_hidden_layers} layers`, ['layer']);
    }
    return {
      assets: { kind: 'w2vBert', path: paths[WEIGHTS]!, stats: statistics.paths[statsFile]!, config, layers: layer },
      settings: { checksum, layer, stats: statistics.checksum },
      provenance: { ...provenance, stats },
      facts: { semanticWidth: config.hidden_size },
    };
  },

  async open(_, assets, device) {
    const { hostW2vBert } = await import('../models/indextts2/client.js');
    return encoding(
      await hostW2vBert(assets, device),
      (clip, { data, valid }) => {
        // Not a copy: by this very array, later stages know that the encoder's process still has the values.
        clip.columns.semantic = { data, width: assets.config.hidden_size };
        clip.columns.semantic_valid = valid;
      },
      lengthWithin(SAMPLES, RATE),
    );
  },
});
