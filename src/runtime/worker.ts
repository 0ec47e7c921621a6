import { Piscina, transferableSymbol, valueSymbol } from 'piscina';
import type { Clip } from '../core/clip.js';
import type { Device } from '../core/context.js';
import { messageOf } from '../core/errors.js';
import { free } from '../core/free.js';
import { hostedBytes } from '../models/host.js';
import { type Chain, type ChainResult, isDrop, openChain, type Step } from './chain.js';
import { sampleBuffers } from './row.js';
import { Watchdog } from './watchdog.js';

/** What nothing after a worker's steps needs, and so does not travel back. */
export interface Leftovers {
  /** `unwanted` is the audio of the clips that are marked `audioUnwanted`. */
  audio: 'all' | 'unwanted' | 'none';
  columns: string[];
}

export interface WorkerSetup {
  steps: Step[];
  device: Device;
  leftovers: Leftovers;
}

export interface Task {
  clips: Clip[];
  watchdog: SharedArrayBuffer;
  /** Keep a copy of the clips, to give back if a stage fails. Made here, it costs the main thread nothing. */
  backUp: boolean;
}

/** A stage's error comes back as a value, so that a task which rejects always means a dead worker. */
export type Reply = (ChainResult & { encoderBytes: number }) | { failure: string; clips?: Clip[] };

let chain: Promise<Chain> | undefined;

const send = (reply: Reply, clips: Clip[]) =>
  Piscina.move({ [transferableSymbol]: sampleBuffers(clips), [valueSymbol]: reply } as never);

const OUR_STAGES = new URL('../stages/', import.meta.url).href;

/** Gives a function that frees the audio which the clips have let go of since its last call. */
function sweeper(clips: Clip[]): () => void {
  const held = () =>
    clips.flatMap(({ encoded, audio }) => [encoded, audio?.samples]).filter((array) => array !== undefined);
  let before = held();
  return () => {
    const now = held();
    const inUse = new Set(now.map(({ buffer }) => buffer));
    free(before.filter(({ buffer }) => !inUse.has(buffer) && buffer instanceof ArrayBuffer));
    before = now;
  };
}

export default async function work({ clips, watchdog, backUp }: Task): Promise<unknown> {
  const { steps, device, leftovers } = Piscina.workerData as WorkerSetup;
  const backup = backUp ? structuredClone(clips) : undefined;
  try {
    chain ??= openChain(steps, device);
    // A stage of the user's own may hold on to audio that has left its clip.
    const sweep = steps.every(({ spec }) => String(spec).startsWith(OUR_STAGES)) ? sweeper(clips) : undefined;
    const result = await (await chain)(clips, new Watchdog(watchdog), sweep);
    const passed = result.outcomes.filter((outcome): outcome is Clip => !isDrop(outcome));
    for (const clip of passed) {
      if (leftovers.audio === 'all' || (leftovers.audio === 'unwanted' && clip.audioUnwanted))
        clip.audio = clip.encoded = undefined;
      for (const name of leftovers.columns) delete clip.columns[name];
    }
    sweep?.();
    return send({ ...result, encoderBytes: hostedBytes() }, passed);
  } catch (error) {
    return send({ failure: messageOf(error), clips: backup }, backup ?? []);
  }
}
