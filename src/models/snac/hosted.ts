import type { Device } from '../../core/context.js';
import { withCheckpoint } from '../../formats/checkpoints/checkpoint.js';
import { compileFor } from '../graph/session.js';
import type { Codec } from '../hosting/hosted-codec.js';
import type { SnacConfig } from './config.js';
import { openSnac } from './encoder.js';
import { SNAC_PLANS } from './plans.js';

export interface SnacSetup {
  config: SnacConfig;
  /** Of the weights. */
  path: string;
  device: Device;
}

export default async function open({ config, path, device }: SnacSetup): Promise<Codec['hosted']> {
  const codec = await withCheckpoint(path, (weights) =>
    openSnac(config, weights, SNAC_PLANS[device.provider], compileFor(device)),
  );
  return codec.hosted;
}
