import type { Device } from '../../core/context.js';
import { withSafetensors } from '../../formats/safetensors.js';
import type { Codec } from '../hosted-codec.js';
import { compileFor } from '../session.js';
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
