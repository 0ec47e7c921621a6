import { existsSync, rmSync } from 'node:fs';
import { z } from 'zod';
import { defineStage } from '../../../src/core/stage.js';

/** Stands in for a decoder with bugs. It obeys a clip's transcript, for as long as the file `while` exists. */
export default defineStage({
  name: 'fragile',
  description: 'Hangs, crashes or throws on demand.',
  module: import.meta.url,
  runs: 'cpu',
  options: z.strictObject({ while: z.string() }),
  timeout: (clip) => (clip.text === 'die outside a decoder' ? 0 : 1),
  plan: (_, input) => input,
  open: (options) => ({
    each({ text }) {
      if (!existsSync(options.while)) return;
      if (text === 'crash once') rmSync(options.while);
      if (text === 'hang') for (;;);
      if (text === 'throw') throw new Error('a bug');
      if (text?.startsWith('crash') || text?.startsWith('die')) process.exit(3);
    },
  }),
});
