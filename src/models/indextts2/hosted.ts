// One process holds all of a worker's IndexTTS2 models, so that they share a device context and w2v-BERT's output.
import type { Device } from '../../core/context.js';
import { withCheckpoint } from '../../formats/checkpoints/checkpoint.js';
import { compileFor } from '../graph/session.js';
import type { Hosted } from '../hosting/host.js';
import { Module } from '../layers/module.js';
import { PACK_PLANS, type Sequence } from '../tiling/packer.js';
import { openSemanticCodec } from './codec.js';
import { openConditioning } from './conditioning.js';
import type { W2vBertConfig } from './config.js';
import { openW2vBert } from './w2v-bert.js';

export type Features = Required<Sequence>;

export interface W2vBertSetup {
  kind: 'w2vBert';
  path: string;
  stats: string;
  config: W2vBertConfig;
  layers: number;
}

export interface HeadSetup {
  kind: 'codes' | 'conditioning';
  path: string;
  channels: number;
}

/** A number in place of `data` names a clip of the last w2v-BERT batch. */
export type Given = { data: Float32Array | number; valid: number };

/** `open` answers with the number of the model. */
export type Request =
  { open: W2vBertSetup | HeadSetup } | { model: number; audio: Float32Array[] } | { model: number; features: Given[] };

const hosted: Hosted<Device, Request, unknown> = async (device) => {
  const on = [PACK_PLANS[device.provider], compileFor(device)] as const;
  const encoders: ((clips: Float32Array[]) => Promise<Features[]>)[] = [];
  const heads: ((clips: Features[]) => Promise<unknown>)[] = [];
  let latest: Features[] = [];

  async function open(setup: W2vBertSetup | HeadSetup, root: Module): Promise<number> {
    if (setup.kind !== 'w2vBert') {
      const opener = setup.kind === 'codes' ? openSemanticCodec : openConditioning;
      return heads.push(await opener(root, setup.channels, ...on)) - 1;
    }
    const shape = [setup.config.hidden_size];
    const stats = await withCheckpoint(setup.stats, (file) => ({
      mean: file.read('mean', shape),
      variance: file.read('var', shape),
    }));
    return encoders.push(await openW2vBert(root, { ...setup, ...stats }, ...on)) - 1;
  }

  return async (request) => {
    if ('open' in request) return withCheckpoint(request.open.path, (file) => open(request.open, new Module(file)));
    if ('audio' in request) {
      latest = await encoders[request.model]!(request.audio);
      return latest;
    }
    return heads[request.model]!(
      request.features.map(({ data, valid }) => ({
        data: typeof data === 'number' ? latest[data]!.data : data,
        valid,
      })),
    );
  };
};

export default hosted;
