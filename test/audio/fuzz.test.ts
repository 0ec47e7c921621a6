// FUZZ_RUNS sets the number of inputs, and FUZZ_SEED the first one's seed. A failure names the seed to repeat.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { it } from 'node:test';
import { Worker } from 'node:worker_threads';
import type { FuzzJob } from './fuzz-worker.js';

const MAX_RSS_BYTES = 512 * 2 ** 20;
const MAX_SECONDS_PER_INPUT = 20;

it('mutated files decode or are rejected, silently and in bounded time and memory', async (t) => {
  const progress = new Int32Array(new SharedArrayBuffer(12));
  const runs = Number(process.env.FUZZ_RUNS ?? 4000);
  const worker = new Worker(new URL('./fuzz-worker.js', import.meta.url), {
    workerData: { firstSeed: Number(process.env.FUZZ_SEED ?? 1), runs, progress } satisfies FuzzJob,
    resourceLimits: { maxOldGenerationSizeMb: 128 },
    stdout: true,
    stderr: true,
  });
  const printed = Promise.all([text(worker.stdout), text(worker.stderr)]);

  let last = { seed: 0, since: Date.now() };
  let peak = 0;
  const watchdog = setInterval(() => {
    const seed = Atomics.load(progress, 0);
    if (seed !== last.seed) last = { seed, since: Date.now() };
    peak = Math.max(peak, process.memoryUsage.rss());
    if (peak > MAX_RSS_BYTES) worker.emit('error', new Error(`${peak} bytes are resident`));
    else if (Date.now() - last.since > MAX_SECONDS_PER_INPUT * 1000) worker.emit('error', new Error('it hangs'));
  }, 20);

  try {
    await once(worker, 'exit');
  } catch (cause) {
    throw new Error(`failed at FUZZ_SEED=${progress[0]}`, { cause });
  } finally {
    clearInterval(watchdog);
    await worker.terminate();
  }

  const [, decoded = 0, rejected = 0] = progress;
  t.diagnostic(`${decoded} decoded, ${rejected} rejected, at most ${Math.round(peak / 2 ** 20)} MiB resident`);
  assert.equal(decoded + rejected, runs);
  assert.deepEqual(await printed, ['', '']);
});
