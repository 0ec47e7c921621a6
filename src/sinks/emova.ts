import { z } from 'zod';
import { OptionError } from '../core/errors.js';
import { needColumn } from '../core/layout.js';
import { defineClipSink, perClipOptions } from './per-clip/define.js';

const options = z.strictObject({
  ...perClipOptions,
  resolveLinks: z
    .boolean()
    .default(false)
    .describe("Resolve the symbolic links in a clip's path before hashing it, for a trainer that does"),
  trainerPaths: z
    .record(z.string().min(1), z.string().min(1))
    .default({})
    .describe('Folders that the trainer knows by another path, as in `{ /mnt/speech: /data }`'),
});

export type EmovaOptions = z.infer<typeof options>;

export default defineClipSink({
  name: 'emova',
  description: "Writes EMOVA's token cache: a tensor of `codes` for each audio file, named by the SHA-1 of its path",
  options,
  needs(_, layout) {
    needColumn(layout, 'codes', '`- emova: {}`');
    const { rank, dtype } = layout.columns.codes!;
    if (rank !== 1 || !dtype.startsWith('int')) throw new OptionError('needs one list of codes, as `emova` gives');
    return ['codes'];
  },
  format: async (options) => (await import('./per-clip/emova-format.js')).emovaFormat(options),
});
