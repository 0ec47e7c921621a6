import { z } from 'zod';
import { loudRange } from '../audio/level.js';
import { OptionError, Rejection } from '../core/errors.js';
import { needAudio } from '../core/layout.js';
import { defineStage } from '../core/stage.js';

const MOST_OVERLAP = 256;

export default defineStage({
  name: 'trimSilence',
  description: 'Cuts the quiet start and end off each clip, as `librosa.effects.trim` does, and updates `duration`.',
  options: z.strictObject({
    topDb: z
      .number()
      .min(1)
      .max(200)
      .default(60)
      .describe('A frame is quiet when it is this many decibels below the loudest. The lower, the more is cut.'),
    frame: z.int().min(2).max(65536).default(1024).describe('Samples over which loudness is measured.'),
    hop: z.int().min(1).default(256).describe('Samples from one frame to the next.'),
  }),
  module: import.meta.url,
  runs: 'cpu',
  audioOnly: true,
  plan({ topDb, frame, hop }, input) {
    needAudio(input);
    if (hop > frame || hop * MOST_OVERLAP < frame) {
      throw new OptionError(`must be from ${Math.ceil(frame / MOST_OVERLAP)} to ${frame} for this frame`, ['hop']);
    }
    return { ...input, recipe: { ...input.recipe, trimDb: topDb } };
  },
  open: (options) => ({
    each(clip) {
      const { samples, rate } = clip.audio!;
      const [start, end] = loudRange(samples, options);
      if (end <= start) throw new Rejection('empty_audio', 'nothing is left once the silence is cut');
      clip.audio = { samples: samples.subarray(start, end), rate };
      clip.duration = (end - start) / rate;
    },
  }),
});
