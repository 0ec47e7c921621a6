// Kinds of option that several components have. Each adds its own description.
import { z } from 'zod';
import { LIMITS } from './limits.js';

export const sampleRate = z.int().min(LIMITS.minSampleRate).max(LIMITS.maxSampleRate);

/** Counted from 0. */
export const channelIndex = z
  .int()
  .min(0)
  .max(LIMITS.channels - 1);

/** A model that has a default. `false` asks for that, so one var can serve stages whose defaults differ. */
export const modelOr = (usual: string) =>
  z
    .string()
    .min(1)
    .or(z.literal(false).transform(() => usual))
    .prefault(usual);

/** One of a model's files. */
export const modelFile = z.string().regex(/^\w[^/\\]*(\/\w[^/\\]*)*$/, "must be a path inside the model's folder");
