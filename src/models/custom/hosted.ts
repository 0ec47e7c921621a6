import type { Device } from '../../core/context.js';
import { openSession } from '../graph/session.js';
import { openCustom } from './encoder.js';
import type { Declaration } from './options.js';

export interface CustomSetup {
  declared: Declaration;
  /** Of the .onnx file. */
  path: string;
  device: Device;
}

export default async function open({ declared, path, device }: CustomSetup) {
  return openCustom(declared, await openSession(path, device));
}
