// Runs the pipeline file given as its argument into a store that takes 40 MB a second and keeps no data.
// Prints the summary, with the peak resident memory and the heap that is still in use after nine tenths of the rows,
// whose number is the second argument. Needs --expose-gc.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { loadPipeline } from '../../src/pipeline/load.js';
import type { Progress } from '../../src/runtime/metrics/progress.js';
import { runPlan } from '../../src/runtime/run.js';

const plan = await loadPipeline(process.argv[2]!);
const { spec } = plan.sink;
const link = pLimit(1);
let progress: Progress | undefined;
let keptMB: number | undefined;
plan.sink.spec = {
  ...spec,
  async open(options, context, layout) {
    const sink = await spec.open(options, context, layout);
    const { store } = sink;
    async function stage(path: string, bytes: Uint8Array) {
      if (keptMB === undefined && progress && progress.counts.read >= 0.9 * Number(process.argv[3])) {
        globalThis.gc!();
        keptMB = process.memoryUsage().heapUsed / 1e6;
      }
      await link(() => sleep(bytes.length / 40_000));
      return store.stage(path, path.startsWith('train/part-') ? new Uint8Array() : bytes);
    }
    return { ...sink, store: { ...store, stage } };
  },
};
const summary = await runPlan(plan, {
  onStart(started) {
    progress = started;
  },
});
console.log(JSON.stringify({ ...summary, keptMB, peakMB: (process.resourceUsage().maxRSS * 1024) / 1e6 }));
