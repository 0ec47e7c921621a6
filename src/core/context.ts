export const RETRY_CAUSES = ['network', 'stalled', 'throttled', 'server', 'expired'] as const;
export type RetryCause = (typeof RETRY_CAUSES)[number];

/** What the runtime lends to a component on the main thread. */
export interface Context {
  /** Aborted when the run stops. */
  signal: AbortSignal;
  /** Tells the user something, in one line. */
  log(message: string): void;
  /** Counts a request that is about to be tried again, after a pause of `seconds`. */
  retried(cause: RetryCause, seconds: number): void;
}

export interface Device {
  provider: 'cpu' | 'cuda' | 'webgpu';
  /** Which of the provider's devices, from 0. */
  index: number;
}

export const CPU: Device = { provider: 'cpu', index: 0 };
