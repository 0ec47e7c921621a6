import { z } from 'zod';
import { addColumns } from '../../src/core/layout.js';
import { defineStage } from '../../src/core/stage.js';

export default defineStage({
  name: 'codes',
  description: 'Adds as many codes as Mimi does by default, at no cost.',
  runs: 'anywhere',
  options: z.strictObject({}),
  plan: (_, input) => addColumns(input, { codes: { dtype: 'int16', rank: 2 } }),
  open: () => ({
    each(clip) {
      const width = Math.ceil(clip.duration! * 12.5);
      clip.columns.codes = { data: new Int16Array(8 * width).map((_, i) => (i * i + width) % 2048), width };
    },
  }),
});
