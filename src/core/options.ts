// Kinds of option that several components have. Each adds its own description.
import { z } from 'zod';
import { LIMITS } from './limits.js';

export const sampleRate = z.int().min(LIMITS.minSampleRate).max(LIMITS.maxSampleRate);

/** Counted from 0. */
export const channelIndex = z
  .int()
  .min(0)
  .max(LIMITS.channels - 1);

/** One of a model's files. */
export const modelFile = z.string().regex(/^\w[^/\\]*(\/\w[^/\\]*)*$/, "must be a path inside the model's folder");
