import type { Device } from '../../core/context.js';
import { withSafetensors } from '../../formats/safetensors.js';
import type { Encoder } from '../codec.js';
import { compileFor } from '../session.js';
import { type Mimi, openMimi } from './encoder.js';
import { MIMI_PLANS } from './plans.js';

export interface MimiSetup extends Omit<Mimi, 'weights'> {
  /** Of the safetensors file. */
  path: string;
  device: Device;
}

export default function open({ path, device, ...mimi }: MimiSetup): Promise<Encoder> {
  return withSafetensors(path, (weights) =>
    openMimi({ ...mimi, weights }, MIMI_PLANS[device.provider], compileFor(device)),
  );
}
