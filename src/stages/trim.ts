import { z } from 'zod';
import { needAudio } from '../core/layout.js';
import { defineStage } from '../core/stage.js';

export default defineStage({
  name: 'trim',
  description:
    'Cuts audio off at a maximum length. The transcript stays whole, so to keep text and audio in step, leave long ' +
    'clips out with `filter` instead.',
  options: z.strictObject({
    maxSeconds: z
      .union([z.number().min(0.001), z.literal(false)])
      .describe('How much to keep from the start of each clip. False cuts nothing, so that a var can turn it off'),
  }),
  module: import.meta.url,
  runs: 'anywhere',
  audioOnly: true,
  plan(_, input) {
    needAudio(input);
    return input;
  },
  open: ({ maxSeconds }) => ({
    each(clip) {
      const { samples, rate } = clip.audio!;
      const most = maxSeconds ? Math.round(maxSeconds * rate) : Number.POSITIVE_INFINITY;
      if (samples.length <= most) return;
      clip.audio = { samples: samples.slice(0, most), rate };
      clip.duration = most / rate;
    },
  }),
});
