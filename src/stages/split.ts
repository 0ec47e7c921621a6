import { createHash } from 'node:crypto';
import { z } from 'zod';
import { defineStage } from '../core/stage.js';

const STEPS = 1_000_000n;

/** A number in [0, 1) that depends on nothing but the text: its SHA-1, modulo a million, in millionths. */
function position(text: string): number {
  return Number(BigInt(`0x${createHash('sha1').update(text).digest('hex')}`) % STEPS) / Number(STEPS);
}

export default defineStage({
  name: 'split',
  description: 'Sends a share of the rows to the split `validation`, by the hash of their id, and the rest to `train`.',
  module: import.meta.url,
  runs: 'anywhere',
  audioOnly: true,
  options: z.strictObject({
    validation: z.number().min(0).max(1).default(0.01).describe('The share of rows that go to `validation`'),
  }),
  plan: (_, input) => input,
  open: ({ validation }) => ({
    each(clip) {
      clip.split = position(clip.id) < validation ? 'validation' : 'train';
    },
  }),
});
