import { z } from 'zod';
import { resample } from '../audio/resample.js';
import { needAudio } from '../core/layout.js';
import { sampleRate } from '../core/options.js';
import { defineStage } from '../core/stage.js';

export default defineStage({
  name: 'resample',
  description: 'Brings every clip to one sample rate.',
  options: z.strictObject({
    rate: sampleRate.describe('The new sample rate, in Hz.'),
    method: z
      .enum(['hann', 'kaiser_best'])
      .default('hann')
      .describe("`hann` is the default of torchaudio's `Resample`. `kaiser_best` is resampy's, which EMOVA uses."),
  }),
  module: import.meta.url,
  runs: 'cpu',
  audioOnly: true,
  plan({ rate }, input) {
    needAudio(input);
    return { ...input, rate };
  },
  open: ({ rate, method }) => ({
    each(clip) {
      clip.audio = resample(clip.audio!, rate, method);
    },
  }),
});
