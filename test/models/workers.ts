// Usage: workers.js terminate|exit. Starts rounds of workers that encode without end, and ends them in that way.
import { once } from 'node:events';
import { isMainThread, parentPort, Worker } from 'node:worker_threads';
import { assertParity, EXPECTED, stageOf, TINY } from './parity.js';

if (isMainThread) {
  for (let round = 0; round < 2; round++) {
    const workers = Array.from({ length: 2 }, () => new Worker(new URL(import.meta.url)));
    await Promise.all(workers.map((worker) => once(worker, 'message')));
    if (process.argv[2] === 'exit') break;
    await Promise.all(workers.map((worker) => worker.terminate()));
  }
  process.stdout.write('exact\n', () => process.exit(0));
} else {
  const { encode } = await stageOf({ model: TINY });
  for (;;) {
    await assertParity(encode, EXPECTED.default.slice(-2), 8);
    parentPort!.postMessage('done');
  }
}
