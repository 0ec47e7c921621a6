import { z } from 'zod';
import type { Value } from '../core/clip.js';
import { addColumns, type ColumnType, needAudio } from '../core/layout.js';
import { modelFile } from '../core/options.js';
import { defineStage } from '../core/stage.js';
import { encoding } from '../models/codec.js';
import type { Encoded } from '../models/custom/encoder.js';
import type { CustomSetup } from '../models/custom/hosted.js';
import { declaration } from '../models/custom/options.js';

const options = z.strictObject({
  model: z.string().min(1).describe('The path of an .onnx file, or a folder or Hub model that holds one'),
  file: modelFile.default('model.onnx').describe('The file in that folder or Hub model'),
  ...declaration.shape,
});

function copyOf(cell: Value): Value {
  if (typeof cell !== 'object' || !cell) return cell;
  return 'data' in cell ? { ...cell, data: cell.data.slice() } : cell.slice();
}

export default defineStage<z.infer<typeof options>, { path: string }, z.input<typeof options>>({
  name: 'onnx',
  description: 'Runs an ONNX encoder of your own on the samples, and adds its outputs as columns',
  options,
  module: import.meta.url,
  runs: 'device',
  audioOnly: true,

  plan({ rate, outputs }, input) {
    needAudio(input, rate);
    const columns = Object.entries(outputs).map(([name, { dtype, axes }]) => [
      name,
      { dtype, rank: axes.filter((axis) => axis !== 'batch').length as ColumnType['rank'] },
    ]);
    return addColumns(input, Object.fromEntries(columns));
  },

  async prepare({ model, file, rate, inputs, outputs }, context) {
    const { fetchModelFile } = await import('../io/models/fetch-file.js');
    const { externalFiles } = await import('../models/custom/files.js');
    const { path, checksum, provenance } = await fetchModelFile(model, file, context, externalFiles);
    return { assets: { path }, settings: { checksum, rate, inputs, outputs }, provenance };
  },

  async open(declared, { path }, device) {
    const { host } = await import('../models/hosting/host.js');
    const module = new URL('../models/custom/hosted.js', import.meta.url);
    const encode = await host<CustomSetup, Float32Array[], Encoded[]>(module, { declared, path, device });
    return encoding(encode, (clip, result) => {
      if ('drop' in result) return result.drop;
      for (const [name, cell] of Object.entries(result.columns)) clip.columns[name] = copyOf(cell);
      return undefined;
    });
  },
});
