import { z } from 'zod';
import { addColumns } from '../../../src/core/layout.js';
import { defineStage } from '../../../src/core/stage.js';
import { host } from '../../../src/models/hosting/host.js';

const ENCODER = `export default async () => async (crash) => {
  if (crash) process.kill(process.pid, 'SIGKILL');
  await new Promise((done) => setTimeout(done, 20));
}`;

/** Stands in for an encoder whose GPU may be lost. It has doubled the samples in place by the time that it fails. */
export default defineStage({
  name: 'gpu',
  description: 'Doubles the samples, and notes which device did.',
  module: import.meta.url,
  runs: 'device',
  options: z.strictObject({ neverStart: z.array(z.int()).default([]), crash: z.array(z.int()).default([]) }),
  plan: (_, input) =>
    addColumns(input, {
      device: { dtype: 'int32', rank: 0 },
      features: { dtype: 'float32', rank: 1, intermediate: true },
    }),
  async open({ neverStart, crash }, _, { index }) {
    if (neverStart.includes(index)) throw new Error('out of memory');
    const encode = await host<null, boolean, void>(
      new URL(`data:text/javascript,${encodeURIComponent(ENCODER)}`),
      null,
    );
    return {
      async batch(clips) {
        for (const { audio, columns } of clips) {
          audio!.samples.set(audio!.samples.map((sample) => 2 * sample));
          Object.assign(columns, { device: index, features: new Float32Array(1000) });
        }
        await encode(crash.includes(index));
      },
    };
  },
});
