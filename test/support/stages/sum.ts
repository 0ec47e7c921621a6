import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { addColumns, needAudio } from '../../../src/core/layout.js';
import { defineStage } from '../../../src/core/stage.js';

/** Stands in for an encoder: its result depends on every sample, and a test can work it out by itself. */
export default defineStage({
  name: 'sum',
  description: 'Adds the sum of the 16-bit samples.',
  module: import.meta.url,
  runs: 'device',
  audioOnly: true,
  options: z.strictObject({ delayMs: z.number().default(0) }),
  plan(_, input) {
    needAudio(input);
    return addColumns(input, { sum: { dtype: 'int32', rank: 1 } });
  },
  prepare: async () => ({ assets: undefined, settings: {} }),
  open: ({ delayMs }) => ({
    async each(clip) {
      if (delayMs > 0) await sleep(delayMs);
      clip.columns.sum = Int32Array.of(clip.audio!.samples.reduce((sum, sample) => sum + sample * 32768, 0));
    },
  }),
});
