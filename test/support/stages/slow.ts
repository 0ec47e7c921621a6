import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { defineStage } from '../../../src/core/stage.js';

/** Stands in for a slow decoder. It sleeps, so that a busy machine makes it no less of a bottleneck. */
export default defineStage({
  name: 'slow',
  description: 'Waits.',
  module: import.meta.url,
  runs: 'cpu',
  options: z.strictObject({ delayMs: z.number() }),
  plan: (_, input) => input,
  open: ({ delayMs }) => ({ each: async () => void (delayMs > 0 && (await sleep(delayMs))) }),
});
