import { tempFolder } from '../../test/support/files.js';
import { python } from '../../test/support/python.js';
import type { Job } from '../bench.js';
import { compareCodec } from '../codec.js';

export default (async (bench) => {
  const { model = 'hubertsiuzdak/snac_24khz' } = bench.flags;
  if (await bench.has(model, ['config.json', 'pytorch_model.bin'])) {
    return `${model}, ${await compareCodec(bench, 'snac', model)}`;
  }
  const seeded = tempFolder();
  await python('test/fixtures/snac/reference.py', [seeded]);
  return `Seeded random weights in the shape of ${model}, ${await compareCodec(bench, 'snac', seeded)}`;
}) satisfies Job;
