import { Piscina, transferableSymbol, valueSymbol } from 'piscina';
import type { Clip } from '../../core/clip.js';
import type { Device } from '../../core/context.js';
import { messageOf } from '../../core/errors.js';
import { free } from '../../core/free.js';
import { hostedBytes } from '../../models/hosting/host.js';
import { type Chain, type ChainResult, letsGo, openChain, passedOf, type Step } from './chain.js';
import { type Errand, helpersOf } from './helpers.js';
import { transferables, unwrapAudio, wrapAudio } from './parcel.js';
import { Watchdog } from './watchdog.js';

/** What becomes of the clips after a worker's steps. */
export interface Onward {
  /** Who needs the audio next. The consumer needs none from clips that are marked `audioUnwanted`. */
  audioFor: 'worker' | 'main' | 'consumer' | 'nobody';
  /** These do not travel back, nor does audio that is not needed. */
  unusedColumns: string[];
}

export interface WorkerSetup {
  steps: Step[];
  device: Device;
  onward: Onward;
  /** Shared memory, in which the pool keeps its number of idle workers. */
  idle: Int32Array;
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
  Piscina.move({ [transferableSymbol]: transferables(clips), [valueSymbol]: reply } as never);

/** Gives a function that frees the audio which the clips have let go of since its last call. */
function sweeper(clips: Clip[]): () => void {
  const held = () =>
    clips.flatMap(({ encoded, audio }) => [encoded, audio?.samples]).filter((array) => array !== undefined);
  let before = held();
  return () => {
    const now = held();
    const inUse = new Set(now.map(({ buffer }) => buffer));
    const spent = before.filter(({ buffer }) => !inUse.has(buffer) && buffer instanceof ArrayBuffer);
    if (spent.length > 0) free(spent);
    before = now;
  };
}

function lighten(clip: Clip, { audioFor, unusedColumns }: Onward): void {
  if (audioFor === 'nobody' || (audioFor === 'consumer' && clip.audioUnwanted)) clip.audio = clip.encoded = undefined;
  for (const name of unusedColumns) delete clip.columns[name];
}

/** Comes only after a first batch has opened the stages. */
export const help = async (errand: Errand): Promise<unknown> => (await chain)?.help(errand);

export default async function work({ clips, watchdog, backUp }: Task): Promise<unknown> {
  const { steps, device, onward, idle } = Piscina.workerData as WorkerSetup;
  unwrapAudio(clips);
  const backup = backUp ? structuredClone(clips) : undefined;
  try {
    chain ??= openChain(steps, device, helpersOf(idle));
    const sweep = steps.every(letsGo) ? sweeper(clips) : undefined;
    const result = await (await chain)(clips, new Watchdog(watchdog), (finished) => {
      // This sweep also notes the audio that the step has made, so that the next can free it.
      sweep?.();
      if (finished.length === 0) return;
      for (const clip of finished) lighten(clip, onward);
      sweep?.();
    });
    const passed = passedOf(result);
    if (onward.audioFor === 'worker') wrapAudio(passed);
    return send({ ...result, encoderBytes: hostedBytes() }, passed);
  } catch (error) {
    return send({ failure: messageOf(error), clips: backup }, backup ?? []);
  }
}
