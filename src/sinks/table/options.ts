import { z } from 'zod';

const typedField = z.record(z.string(), z.enum(['string', 'int', 'float', 'bool']));

/** The options that all table sinks share. */
export const tableOptions = {
  columns: z
    .array(z.union([z.string().min(1), typedField]))
    .min(1)
    .optional()
    .describe(
      'The columns to write, in order: `id`, `shard`, `text`, `speaker`, `duration`, `audio`, `sampling_rate`, ' +
        'those that stages add, and metadata fields, as `name` or `{ name: string | int | float | bool }`. ' +
        'By default the first five and what the stages made',
    ),
  partMegabytes: z
    .number()
    .positive()
    .max(512)
    .optional()
    .describe('A data file is closed when its rows take this much memory: by default 16, and 128 on the Hub'),
};

export const folderOptions = z.strictObject({
  path: z
    .string()
    .min(1)
    .refine((path) => !/^[a-z]+:\/\//i.test(path), 'must be a local folder; use the `hub` sink to upload')
    .describe('The output folder. It must be new, empty, or from an earlier attempt at the same run'),
  ...tableOptions,
});
