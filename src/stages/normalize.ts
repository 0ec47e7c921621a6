import { z } from 'zod';
import { sampleKernels } from '../audio/sample-simd.js';
import { Rejection } from '../core/errors.js';
import { needAudio } from '../core/layout.js';
import { defineStage } from '../core/stage.js';

export default defineStage({
  name: 'normalize',
  description: 'Scales each clip so that its largest sample has a given magnitude, and rejects clips of pure silence.',
  options: z.strictObject({
    peak: z.number().positive().max(1).default(0.9999).describe('The magnitude of the largest sample.'),
  }),
  module: import.meta.url,
  runs: 'cpu',
  audioOnly: true,
  plan(_, input) {
    needAudio(input);
    return input;
  },
  open: ({ peak }) => ({
    async each(clip) {
      const { peakOf, rescale } = await sampleKernels();
      const { samples } = clip.audio!;
      const found = peakOf(samples);
      if (found === 0) throw new Rejection('silent_audio', `all ${samples.length} samples are zero`);
      rescale(samples, found, peak);
    },
  }),
});
