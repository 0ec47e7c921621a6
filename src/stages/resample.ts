import { z } from 'zod';
import { resample } from '../audio/resample.js';
import { needAudio } from '../core/layout.js';
import { LIMITS } from '../core/limits.js';
import { defineStage } from '../core/stage.js';

export default defineStage({
  name: 'resample',
  description: "Brings every clip to one sample rate, as torchaudio's `Resample` does by default.",
  options: z.strictObject({
    rate: z.int().min(LIMITS.minSampleRate).max(LIMITS.maxSampleRate).describe('The new sample rate, in Hz.'),
  }),
  module: import.meta.url,
  runs: 'cpu',
  audioOnly: true,
  plan({ rate }, input) {
    needAudio(input);
    return { ...input, rate };
  },
  open: ({ rate }) => ({
    each(clip) {
      clip.audio = resample(clip.audio!, rate);
    },
  }),
});
