import { z } from 'zod';

/** The options that all sources share which read a folder tree. */
export const treeOptions = {
  path: z.string().min(1).describe('The folder, on disk'),
  shardClips: z
    .int()
    .min(1)
    .max(100_000)
    .default(2000)
    .describe('About how many clips make a shard, the unit that `--shard` shares out'),
};
