import type { Device } from '../../core/context.js';
import { withCheckpoint } from '../../formats/checkpoints/checkpoint.js';
import type { Encoder } from '../codec.js';
import { compileFor } from '../graph/session.js';
import { Module } from '../layers/module.js';
import { PACK_PLANS } from '../tiling/packer.js';
import { openEmova } from './encoder.js';

export interface EmovaSetup {
  path: string;
  device: Device;
}

export default function open({ path, device }: EmovaSetup): Promise<Encoder> {
  return withCheckpoint(path, (checkpoint) =>
    openEmova(new Module(checkpoint), PACK_PLANS[device.provider], compileFor(device)),
  );
}
