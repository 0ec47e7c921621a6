// A worker with a long clip may hand parts of it to the idle workers of its pool, by way of the main thread.
import { once } from 'node:events';
import { MessageChannel, type MessagePort, parentPort } from 'node:worker_threads';
import type { Helpers } from '../../core/stage.js';

/** Work for the `help` of the stage at `step`. `buffers` are those of `part`, to be transferred. */
export interface Errand {
  step: number;
  part: unknown;
  buffers: ArrayBuffer[];
}

/** The answer on `port` is the result, or undefined if nobody did the errand. */
export interface Plea {
  errand: Errand;
  port: MessagePort;
}

/** In a worker: the helpers of each step. The pool keeps its number of idle workers in `idle`. */
export const helpersOf =
  (idle: Int32Array) =>
  (step: number): Helpers => ({
    idle: () => Atomics.load(idle, 0),
    async run(part, buffers) {
      const { port1, port2: port } = new MessageChannel();
      parentPort!.postMessage({ errand: { step, part, buffers }, port } satisfies Plea, [port, ...buffers]);
      const [result] = await once(port1, 'message');
      port1.close();
      return result;
    },
  });
