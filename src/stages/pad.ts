import { z } from 'zod';
import { needAudio } from '../core/layout.js';
import { defineStage } from '../core/stage.js';

export default defineStage({
  name: 'pad',
  description: 'Adds silence to the end of each clip, and updates `duration`.',
  options: z.strictObject({
    samples: z.int().min(0).max(1_000_000).default(1280).describe('How many zeros to add.'),
  }),
  module: import.meta.url,
  runs: 'cpu',
  audioOnly: true,
  plan({ samples }, input) {
    needAudio(input);
    return { ...input, recipe: { ...input.recipe, padding: (input.recipe?.padding ?? 0) + samples } };
  },
  open: (options) => ({
    each(clip) {
      const { samples: given, rate } = clip.audio!;
      const samples = new Float32Array(given.length + options.samples);
      samples.set(given);
      clip.audio = { samples, rate };
      clip.duration = samples.length / rate;
    },
  }),
});
