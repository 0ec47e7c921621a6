import type { Job } from '../bench.js';
import { compareCodec } from '../codec.js';

export default (async (bench) => {
  const { model = 'kyutai/mimi' } = bench.flags;
  if (!(await bench.has(model, ['config.json', 'model.safetensors']))) return `Not run: ${model} cannot be had`;
  return `${model}, ${await compareCodec(bench, 'mimi', model)}`;
}) satisfies Job;
