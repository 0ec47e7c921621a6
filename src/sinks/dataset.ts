import { z } from 'zod';
import { defineSink } from '../core/sink.js';
import { repoOf } from '../io/stores/hub.js';
import arrow from './arrow.js';
import hub from './hub.js';
import { tableOptions } from './table/options.js';

export default defineSink({
  name: 'dataset',
  description: 'Writes as `hub` to an `hf://` location, and otherwise as `arrow`, so that one var can name either.',
  options: z.strictObject({
    to: z
      .string()
      .min(1)
      .refine((to) => !to.includes('://') || repoOf(to), 'must be a folder or hf://datasets/owner/name')
      .describe('A folder, or `hf://datasets/owner/name`'),
    ...tableOptions,
  }),
  open({ to, ...options }, context, layout) {
    const repo = repoOf(to);
    return repo
      ? hub.open({ ...options, repo, private: true }, context, layout)
      : arrow.open({ ...options, path: to }, context, layout);
  },
});
