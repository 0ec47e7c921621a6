export type RetryCause = 'network' | 'stalled' | 'throttled' | 'server' | 'expired';

/** What the runtime lends to a component on the main thread. */
export interface Context {
  /** Aborted when the run stops. */
  signal: AbortSignal;
  /** Tells the user something, in one line. */
  log(message: string): void;
  /** Counts a request that is about to be tried again. */
  retried(cause: RetryCause): void;
}

export interface Device {
  provider: 'cpu' | 'cuda' | 'webgpu';
  /** Which of the provider's devices, from 0. */
  index: number;
}
