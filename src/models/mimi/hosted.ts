import type { Device } from '../../core/context.js';
import { withSafetensors } from '../../formats/checkpoints/safetensors.js';
import { compileFor } from '../graph/session.js';
import type { Codec } from '../hosting/hosted-codec.js';
import { type Mimi, openMimi } from './encoder.js';
import { MIMI_PLANS } from './plans.js';

export interface MimiSetup extends Omit<Mimi, 'weights'> {
  /** Of the safetensors file. */
  path: string;
  device: Device;
}

export default async function open({ path, device, ...mimi }: MimiSetup): Promise<Codec['hosted']> {
  const codec = await withSafetensors(path, (weights) =>
    openMimi({ ...mimi, weights }, MIMI_PLANS[device.provider], compileFor(device)),
  );
  return codec.hosted;
}
