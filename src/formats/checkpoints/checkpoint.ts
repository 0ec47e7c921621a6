import { withSafetensors } from './safetensors.js';
import { withTorchArchive } from './torch.js';
import type { Checkpoint } from './weights.js';

/** Lends a `.safetensors` file to `use`, or a torch archive of any other name. */
export function withCheckpoint<T>(path: string, use: (weights: Checkpoint) => T | Promise<T>): Promise<T> {
  return (/\.safetensors$/i.test(path) ? withSafetensors : withTorchArchive)(path, use);
}
