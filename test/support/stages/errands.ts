import assert from 'node:assert/strict';
import { threadId } from 'node:worker_threads';
import { z } from 'zod';
import { addColumns } from '../../../src/core/layout.js';
import { defineStage } from '../../../src/core/stage.js';

export default defineStage({
  name: 'errands',
  description: 'Gives out three errands at once, and notes which threads did them.',
  module: import.meta.url,
  runs: 'cpu',
  options: z.strictObject({ fail: z.boolean() }),
  plan: (_, input) => addColumns(input, { threads: { dtype: 'int32', rank: 1 } }),
  open: ({ fail }) => ({
    async batch([clip], helpers) {
      const idle = helpers!.idle();
      const threads = await Promise.all([1, 2, 3].map(() => helpers!.run(null, [])));
      assert.equal(helpers!.idle(), idle);
      if (!fail) assert.equal(threads.filter(Boolean).length, idle);
      clip!.columns.threads = Int32Array.from(threads, (thread) => Number(thread ?? 0));
    },
    help: async () => (fail ? assert.fail('no help') : threadId),
  }),
});
