import { z } from 'zod';
import { addColumns, needColumn } from '../../../src/core/layout.js';
import { defineStage } from '../../../src/core/stage.js';

/** Stands in for the stages that the EMOVA and IndexTTS2 sinks need, with values that a test can work out. */
export default defineStage({
  name: 'features',
  description: 'Makes codes and conditioning from `sum`, and text ids from the characters, of which `?` is unknown.',
  module: import.meta.url,
  runs: 'anywhere',
  options: z.strictObject({}),
  plan(_, input) {
    needColumn(input, 'sum', 'sum');
    return addColumns(input, {
      codes: { dtype: 'int32', rank: 1 },
      text_ids: { dtype: 'int32', rank: 1 },
      unknown_tokens: { dtype: 'int32', rank: 0 },
      condition: { dtype: 'float32', rank: 2 },
      emo_vec: { dtype: 'float32', rank: 1 },
    });
  },
  open: () => ({
    each({ columns, text }) {
      const [sum = 0] = columns.sum as Int32Array;
      const signs = [...(text ?? '')];
      columns.codes = Int32Array.of(sum, 7);
      columns.text_ids = Int32Array.from(signs, (sign) => sign.codePointAt(0)!);
      columns.unknown_tokens = signs.filter((sign) => sign === '?').length;
      columns.condition = { data: Float32Array.of(sum, 1, 2, 3, 4, 5), width: 3 };
      columns.emo_vec = Float32Array.of(sum, 0.5, -1);
    },
  }),
});
