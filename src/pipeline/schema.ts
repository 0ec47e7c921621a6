import { z } from 'zod';

/** A pipeline file's outline. Each component checks its own options. */
export const outline = z.strictObject({
  vars: z
    .record(z.string(), z.unknown())
    .nullish()
    .describe('Defaults for `${name}`, which `--set name=value` overrides'),
  source: z.unknown().optional().describe('Where the clips come from'),
  stages: z.array(z.unknown()).nullish().describe('What is done to each clip, in order'),
  sink: z.unknown().optional().describe('Where the rows go'),
  rejects: z
    .strictObject({
      maxRate: z
        .number()
        .min(0)
        .max(1)
        .default(0.05)
        .describe('The run fails beyond this share of rejected rows; 1 never fails'),
    })
    .prefault({}),
  runtime: z
    .strictObject({
      workers: z
        .int()
        .min(1)
        .max(1024)
        .optional()
        .describe('CPU worker threads. By default one per core, as memory allows'),
      readers: z
        .int()
        .min(1)
        .max(256)
        .optional()
        .describe(
          'Input shards that are open at once: by default 4, 2 of parquet, and up to 32 small ones on a server',
        ),
      checkpointSeconds: z
        .number()
        .positive()
        .max(86_400)
        .default(180)
        .describe('How often unfinished parts are closed and stored, which bounds what a kill costs'),
    })
    .prefault({}),
});
