import type { Device } from '../../core/context.js';
import type { Method } from '../layers/convolution.js';

/** How some of the convolution blocks run. */
export interface FrontPlan {
  /** Input rows per tile. */
  rows: number;
  strided: Method;
  others: Method;
  expandElu: boolean;
}

/** How the work is cut up for a device. Every plan gives the same codes. */
export interface MimiPlan {
  /** Whether every tile is padded to its full size. */
  fixed: boolean;
  /** One entry per block, in order. The last takes all the blocks that are left. */
  front: FrontPlan[];
  /** Rows per tile of the transformer, and of the quantizer. */
  steps: number;
  quantizerSteps: number;
}

/** One graph and one shape for all the convolutions, with tiles of `steps` times 40 ms. */
export const gpuPlan = (steps: number): MimiPlan => ({
  fixed: true,
  front: [{ rows: steps * 960, strided: 'native', others: 'native', expandElu: false }],
  steps: steps / 2,
  quantizerSteps: steps,
});

export const MIMI_PLANS: Record<Device['provider'], MimiPlan> = {
  // Early blocks have large activations, which small tiles keep in cache. Late ones have large weights to amortise.
  cpu: {
    fixed: false,
    front: [
      { rows: 1920, strided: 'toom-cook', others: 'native', expandElu: true },
      { rows: 1440, strided: 'toom-cook', others: 'native', expandElu: true },
      { rows: 2304, strided: 'toom-cook', others: 'toom-cook', expandElu: true },
      { rows: 4096, strided: 'toom-cook', others: 'toom-cook', expandElu: true },
      { rows: 512, strided: 'matrix', others: 'matrix', expandElu: true },
    ],
    steps: 256,
    quantizerSteps: 512,
  },
  cuda: gpuPlan(2048),
  // Keeps every tensor under 128 MiB, the most that all adapters can bind.
  webgpu: gpuPlan(512),
};
