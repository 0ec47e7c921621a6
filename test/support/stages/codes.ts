import { z } from 'zod';
import { addColumns } from '../../../src/core/layout.js';
import { defineStage } from '../../../src/core/stage.js';

/** Stands in for a codec, with a frame per 100 samples. Codebook 0 counts the frames, and codebook 1 has collapsed. */
export default defineStage({
  name: 'codes',
  description: 'Adds codes that a test can foretell.',
  runs: 'anywhere',
  options: z.strictObject({}),
  plan: (_, input) => addColumns(input, { codes: { dtype: 'int16', rank: 2 }, ids: { dtype: 'int32', rank: 1 } }),
  open: () => ({
    each(clip) {
      const frames = Math.ceil(clip.audio!.samples.length / 100);
      clip.columns.codes = [Int16Array.from({ length: frames }, (_, i) => i), new Int16Array(2 * frames).fill(200)];
      clip.columns.ids = new Int32Array(frames);
    },
  }),
});
