// The stages' side of hosted.ts.
import pLimit from 'p-limit';
import type { Clip, Matrix } from '../../core/clip.js';
import type { Device } from '../../core/context.js';
import { RunError } from '../../core/errors.js';
import { host } from '../hosting/host.js';
import type { Features, HeadSetup, Request, W2vBertSetup } from './hosted.js';

function connect(device: Device) {
  const started = host<Device, Request, unknown>(new URL('hosted.js', import.meta.url), device);
  return {
    ask: async <Answer>(request: Request) => (await started)(request) as Promise<Answer>,
    inTurn: pLimit(1),
    /** The features that the process still has, with their numbers there. */
    held: new Map<Float32Array, number>(),
  };
}

const connections = new Map<string, ReturnType<typeof connect>>();

/** This thread's one process for the device. */
function connectionTo(device: Device) {
  const key = `${device.provider}:${device.index}`;
  if (!connections.has(key)) connections.set(key, connect(device));
  return connections.get(key)!;
}

export async function hostW2vBert(
  setup: W2vBertSetup,
  device: Device,
): Promise<(audio: Float32Array[]) => Promise<Features[]>> {
  const { ask, inTurn, held } = connectionTo(device);
  const model = await ask<number>({ open: setup });
  return (audio) =>
    inTurn(async () => {
      held.clear();
      const features = await ask<Features[]>({ model, audio });
      for (const [i, { data }] of features.entries()) held.set(data, i);
      return features;
    });
}

/** Opens a model that reads the `semantic` column. Features that w2v-BERT has just made are not sent back. */
export async function hostHead<Result>(
  setup: HeadSetup,
  device: Device,
): Promise<(clips: Clip[]) => Promise<Result[]>> {
  const { ask, inTurn, held } = connectionTo(device);
  const model = await ask<number>({ open: setup });
  function given({ id, columns }: Clip) {
    const { data, width } = columns.semantic as Matrix;
    if (!(data instanceof Float32Array) || width !== setup.channels) {
      throw new RunError(`\`semantic\` of ${id} is not a float32 matrix of width ${setup.channels}`);
    }
    return { data: held.get(data) ?? data, valid: Number(columns.semantic_valid) };
  }
  return (clips) => inTurn(() => ask<Result[]>({ model, features: clips.map(given) }));
}
