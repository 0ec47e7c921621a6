import type { Device } from '../../core/context.js';
import type { Method } from '../layers/convolution.js';

/** How some of the blocks run. */
export interface BlockPlan {
  /** Input rows per tile. */
  rows: number;
  /** For the convolutions that mix channels. */
  method: Method;
  /** Whether Snakes run in our own kernel. */
  fused: boolean;
}

/** How the work is cut up for a device. Every plan gives the same codes. */
export interface SnacPlan {
  /** Whether every tile is padded to its full size. */
  fixed: boolean;
  /** Residual units and downsamplers in turn, then the quantizer. The last entry takes all the blocks that are left. */
  blocks: BlockPlan[];
}

/** One graph and one shape, with tiles of `frames` times 85 ms. */
export const gpuPlan = (frames: number): SnacPlan => ({
  fixed: true,
  blocks: [{ rows: frames * 2048, method: 'native', fused: false }],
});

const cpu = (rows: number, method: Method = 'toom-cook'): BlockPlan => ({ rows, method, fused: true });

export const SNAC_PLANS: Record<Device['provider'], SnacPlan> = {
  // Residual units want tiles that stay in cache. Downsamplers have large weights to amortise.
  cpu: {
    fixed: false,
    blocks: [
      cpu(3072, 'native'),
      cpu(2048, 'matrix'),
      cpu(2048),
      cpu(4096),
      cpu(2048),
      cpu(8192),
      cpu(2048),
      cpu(8192),
      cpu(512),
    ],
  },
  cuda: gpuPlan(1024),
  // Keeps every tensor under 128 MiB, the most that all adapters can bind.
  webgpu: gpuPlan(256),
};
