// Usage: probe.js PROVIDER [INDEX...]. Tries those devices, or all from 0, up to the first failure, and prints a `Probe`.
import type { Device } from '../../core/context.js';
import { messageOf } from '../../core/errors.js';
import { Graph } from '../graph/graph.js';
import { compileFor } from '../graph/session.js';
import type { Probe } from './devices.js';
import { holdsGpu } from './gpu-files.js';

const MOST_DEVICES = 64;

/** A convolution and a product, so that cuDNN and cuBLAS have to load too. */
async function exercise(device: Device): Promise<void> {
  const graph = new Graph();
  const shape = [1, 1, 1, 1];
  const input = graph.input('float32', shape);
  const scaled = graph.op('Conv', [input, graph.constant(Float32Array.of(3), shape)]);
  const output = graph.output(graph.op('MatMul', [scaled, input]));
  const session = await compileFor(device)(graph.model);
  const [result] = (await session({ [input]: { data: Float32Array.of(2), shape } }))[output]!;
  if (result !== 12) throw new Error(`it computed ${result} for 2 * 3 * 2`);
}

const [provider, ...named] = process.argv.slice(2);
const probe: Probe = { indices: [] };
try {
  for (const index of named.length > 0 ? named.map(Number) : Array(MOST_DEVICES).keys()) {
    await exercise({ provider: provider as Device['provider'], index });
    probe.indices.push(index);
    probe.hardware = holdsGpu();
  }
} catch (error) {
  // A failed assertion of ONNX Runtime begins with its C++ source.
  probe.failure = messageOf(error)
    .trim()
    .replace(/^.* was false\. /s, '');
}
console.log(JSON.stringify(probe));
