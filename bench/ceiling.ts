// How fast a model could be at best on this CPU: its arithmetic, at the rate of a large matrix product on every core.
import { availableParallelism } from 'node:os';
import { Graph } from '../src/models/graph/graph.js';
import { compileFor } from '../src/models/graph/session.js';
import { linear } from '../src/models/layers/layers.js';
import type { Run } from './bench.js';

const SIDE = 1024;

async function gigaflopsPerCore(): Promise<number> {
  const graph = new Graph();
  const input = graph.input('float32', [SIDE, SIDE]);
  const data = new Float32Array(SIDE * SIDE).map(Math.random);
  graph.output(linear(graph, input, { weight: data, outputs: SIDE }));
  const session = await compileFor({ provider: 'cpu', index: 0 })(graph.model);
  let best = Number.POSITIVE_INFINITY;
  for (let round = 0; round < 30; round++) {
    const start = performance.now();
    await session({ [input]: { data, shape: [SIDE, SIDE] } });
    best = Math.min(best, performance.now() - start);
  }
  return (2 * SIDE ** 3) / best / 1e6;
}

/** `gigaflops` is what the model's weights take per second of audio, without attention. */
export async function ceiling({ audioSeconds, seconds }: Run, gigaflops: number): Promise<string> {
  const rate = await gigaflopsPerCore();
  const most = (rate * availableParallelism()) / gigaflops;
  return (
    `At ${gigaflops} GFLOP per second of audio and a measured ${rate.toFixed(0)} GFLOP/s per core, this CPU allows ` +
    `${most.toFixed(1)}x real time. The whole command reached ${((100 * audioSeconds) / seconds / most).toFixed(0)}% of that.`
  );
}
