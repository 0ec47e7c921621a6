import { z } from 'zod';
import { only, readConfig, size } from '../config.js';

export const SNAC_RATE = 24_000;

/** The arguments of `snac.SNAC` that bear on encoding, with its defaults. */
const schema = z
  .object({
    sampling_rate: only(SNAC_RATE),
    attn_window_size: only(null),
    encoder_dim: size.default(64),
    encoder_rates: z.array(z.int().min(2).max(16)).min(1).max(5).default([3, 3, 7, 7]),
    depthwise: z.boolean().default(true),
    // Codes are stored as int16.
    codebook_size: size.max(32_768).default(4096),
    codebook_dim: size.default(8),
    vq_strides: z.array(z.int().min(1).max(16)).min(1).max(32).default([8, 4, 2, 1]),
  })
  .refine(({ vq_strides: strides }) => strides.every((stride) => strides[0]! % stride === 0), {
    path: ['vq_strides'],
    error: 'each must divide the first',
  });

export type SnacConfig = z.infer<typeof schema>;

/** For each codebook, its codes per frame. A frame is one code of the first. */
export const ratesOf = ({ vq_strides: strides }: SnacConfig): number[] => strides.map((stride) => strides[0]! / stride);

export const readSnacConfig = (path: string): Promise<SnacConfig> =>
  readConfig(path, schema, "Use a checkpoint of the snac package's speech model, such as hubertsiuzdak/snac_24khz.");
