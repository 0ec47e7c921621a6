import type { Device } from '../../core/context.js';
import { withCheckpoint } from '../../formats/checkpoint.js';
import type { Encoder } from '../codec.js';
import { Module } from '../module.js';
import { PACK_PLANS } from '../packer.js';
import { compileFor } from '../session.js';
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
