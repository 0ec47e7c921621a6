import type { Device } from '../../core/context.js';
import { withCheckpoint } from '../../formats/checkpoint.js';
import type { Encoder } from '../codec.js';
import { compileFor } from '../session.js';
import type { SnacConfig } from './config.js';
import { openSnac } from './encoder.js';
import { SNAC_PLANS } from './plans.js';

export interface SnacSetup {
  config: SnacConfig;
  /** Of the weights. */
  path: string;
  device: Device;
}

export default function open({ config, path, device }: SnacSetup): Promise<Encoder> {
  return withCheckpoint(path, (weights) => openSnac(config, weights, SNAC_PLANS[device.provider], compileFor(device)));
}
