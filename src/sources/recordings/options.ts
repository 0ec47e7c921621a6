import { channelIndex } from '../../core/options.js';

export const channelOption = channelIndex
  .optional()
  .describe('The one channel to cut segments from, counted from 0. By default all channels are averaged');
