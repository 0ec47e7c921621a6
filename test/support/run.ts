import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../src/core/errors.js';
import { parsePipeline } from '../../src/pipeline/load.js';
import { type RunOptions, runPlan } from '../../src/runtime/run.js';

/** Runs a pipeline in this process. `message` is that of the error, or empty. */
export async function runHere(pipeline: object, options?: RunOptions) {
  const summary = await runPlan(await parsePipeline(JSON.stringify(pipeline), 'test.yaml'), options);
  return { ...summary, message: summary.error === undefined ? '' : messageOf(summary.error) };
}

export async function until(condition: () => boolean | Promise<boolean>): Promise<void> {
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(5)) {
    if (Date.now() > deadline) throw new Error(`never came true: ${condition}`);
  }
}
