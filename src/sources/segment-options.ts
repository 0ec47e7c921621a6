import { z } from 'zod';
import { LIMITS } from '../core/limits.js';

export const channelOption = z
  .int()
  .min(0)
  .max(LIMITS.channels - 1)
  .optional()
  .describe('The one channel to cut segments from, counted from 0. By default all channels are averaged');
