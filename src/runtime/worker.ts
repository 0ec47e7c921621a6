import { Piscina, transferableSymbol, valueSymbol } from 'piscina';
import type { Clip } from '../core/clip.js';
import type { Device } from '../core/context.js';
import { messageOf } from '../core/errors.js';
import { type Chain, type ChainResult, isDrop, openChain, type Step } from './chain.js';
import { sampleBuffers } from './row.js';
import { Watchdog } from './watchdog.js';

export interface WorkerSetup {
  steps: Step[];
  device: Device;
  /** Whether anything after these steps needs the audio. */
  keepAudio: boolean;
}

export interface Task {
  clips: Clip[];
  watchdog: SharedArrayBuffer;
}

/** A stage's error comes back as a value, so that a task which rejects always means a dead worker. */
export type Reply = ChainResult | { failure: string };

let chain: Promise<Chain> | undefined;

export default async function work({ clips, watchdog }: Task): Promise<unknown> {
  const { steps, device, keepAudio } = Piscina.workerData as WorkerSetup;
  try {
    chain ??= openChain(steps, device);
    const result = await (await chain)(clips, new Watchdog(watchdog));
    const passed = result.outcomes.filter((outcome): outcome is Clip => !isDrop(outcome));
    for (const clip of keepAudio ? [] : passed) clip.audio = clip.encoded = undefined;
    return Piscina.move({ [transferableSymbol]: sampleBuffers(passed), [valueSymbol]: result } as never);
  } catch (error) {
    return { failure: messageOf(error) } satisfies Reply;
  }
}
