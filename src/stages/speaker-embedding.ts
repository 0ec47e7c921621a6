import { readdir } from 'node:fs/promises';
import { z } from 'zod';
import type { Matrix } from '../core/clip.js';
import { OptionError, Rejection, RunError } from '../core/errors.js';
import { addColumns, needAudio } from '../core/layout.js';
import { defineStage } from '../core/stage.js';
import type { SpeakerSetup } from '../models/speaker/hosted.js';

const MODEL = 'Wespeaker/wespeaker-voxceleb-campplus-LM';
const FILE = 'voxceleb_CAM++_LM.onnx';

const options = z.strictObject({
  model: z.string().min(1).default(MODEL).describe('A Hub model, a folder, or an .onnx file.'),
  file: z
    .string()
    .min(1)
    .optional()
    .describe(`The .onnx file in it. By default a folder's only one, and \`${FILE}\` in the default model.`),
  frontEnd: z
    .enum(['wespeaker', 'deepspeaker'])
    .default('wespeaker')
    .describe("The features that the model takes: WeSpeaker's [1, frames, 80] or Deep Speaker's [1, 160, 64, 1]."),
});

type Options = z.infer<typeof options>;

/** The file to take from `model`, unless that is a file itself. */
async function fileIn({ model, file }: Options): Promise<string> {
  if (file || /\.onnx$/i.test(model)) return file ?? FILE;
  const files = (await readdir(model).catch(() => undefined))?.filter((name) => /^[^.].*\.onnx$/i.test(name));
  if (files?.length === 1) return files[0]!;
  if (!files && model.split('@')[0] === MODEL) return FILE;
  const found = files ? `has ${files.length} .onnx files` : 'is no local folder or .onnx file';
  throw new OptionError(`${model} ${found}. Name the model's file in it with \`file\``, ['model']);
}

export default defineStage<Options, string>({
  name: 'speakerEmbedding',
  description: "Adds `speaker_embedding`, a vector of length 1 for the clip's voice, from an ONNX model.",
  options,
  module: import.meta.url,
  runs: 'device',
  audioOnly: true,

  plan(_, input) {
    needAudio(input);
    return addColumns(input, { speaker_embedding: { dtype: 'float32', rank: 1 } });
  },

  async prepare(options, context) {
    const { fetchModelFile } = await import('../io/models/fetch-file.js');
    const { path, checksum, provenance } = await fetchModelFile(options.model, await fileIn(options), context);
    return { assets: path, settings: { checksum, frontEnd: options.frontEnd }, provenance };
  },

  async open({ frontEnd }, path, device) {
    const [{ host }, { FRONT_ENDS }] = await Promise.all([
      import('../models/hosting/host.js'),
      import('../audio/spectra/speaker-features.js'),
    ]);
    const featuresOf = FRONT_ENDS[frontEnd]();
    const embed = await host<SpeakerSetup, Matrix, Float32Array>(
      new URL('../models/speaker/hosted.js', import.meta.url),
      {
        path,
        device,
      },
    );
    let width: number | undefined;
    return {
      async each(clip) {
        const values = await embed(featuresOf(clip.audio!));
        width ??= values.length;
        if (values.length !== width || !(values instanceof Float32Array)) {
          throw new RunError(`the first output of ${path} is not a float32 vector of one size for all clips`);
        }
        const norm = Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));
        if (!(norm > 0 && norm < Infinity)) {
          throw new Rejection('undecodable_audio', `the model gives it an embedding of length ${norm}`);
        }
        clip.columns.speaker_embedding = values.map((value) => value / norm);
      },
    };
  },
});
