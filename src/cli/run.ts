import { sumCounts } from '../core/counts.js';
import { messageOf, UsageError } from '../core/errors.js';
import { formatSeconds } from '../core/format.js';
import { log } from '../io/terminal.js';
import { loadPipeline } from '../pipeline/load.js';
import { PARTIAL_SPLIT } from '../runtime/output/card.js';
import type { Plan } from '../runtime/plan.js';
import { type RunOptions, runPlan, type Summary } from '../runtime/run.js';
import { parseTask } from '../runtime/task.js';
import { Display } from './common/display.js';
import { EXIT } from './common/exit.js';
import { describeBottleneck, formatSpeed } from './common/frame.js';
import { formatCounts, printJson, reportError } from './common/output.js';
import { type MetricsFlags, withMetrics } from './common/watch.js';

/** Seconds. */
const TOO_SHORT_TO_TUNE = 3;

export interface RunFlags extends MetricsFlags {
  set?: string[];
  each?: string[];
  device: string;
  limit?: number;
  redo?: boolean;
  shard?: string;
  finalize?: boolean;
  json?: boolean;
}

/** Runs a plan with a progress display. Ctrl-C and SIGTERM stop it in good order. */
export async function runInTerminal(plan: Plan, options: RunOptions): Promise<Summary> {
  const display = new Display();
  const interruption = new AbortController();
  const interrupt = () => {
    if (!interruption.signal.aborted) display.log('Stopping, and saving what is done');
    interruption.abort();
  };
  process.on('SIGINT', interrupt).on('SIGTERM', interrupt);
  const summary = await runPlan(plan, {
    ...options,
    signal: interruption.signal,
    log: display.log,
    onStart: display.start,
  });
  process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
  display.stop();
  return summary;
}

/** Says how a run ended, and returns the exit status for it. */
export function reportSummary(summary: Summary): number {
  const { status, output, seconds, timesRealTime } = summary;
  if (summary.read > 0) log(formatCounts(summary));
  if (status === 'failed') return reportError(summary.error);
  if (summary.bottleneck && seconds >= TOO_SHORT_TO_TUNE) log(describeBottleneck(summary.bottleneck));
  if (status === 'interrupted') {
    log('Interrupted. The same command goes on from here');
    return EXIT.interrupted;
  }
  const speed = timesRealTime > 0 ? ` in ${formatSeconds(seconds)}, ${formatSpeed(timesRealTime)}` : '';
  for (const note of summary.notes ?? []) log(note);
  if (status === 'complete') log(`Complete${speed}: ${output}`);
  else if (status === 'unfinalized')
    log(`This task is done${speed}. Once all are, \`wavemill finalize\` publishes ${output}`);
  else {
    log(
      `Stopped at the limit${speed}. ${output} is incomplete. If it is a table, it loads as the split "${PARTIAL_SPLIT}".`,
    );
    log('The same command without --limit finishes it');
  }
  return EXIT.done;
}

/** One plan for each `--each`, all checked before the first runs. */
async function plansOf(file: string, { set = [], each = [] }: RunFlags): Promise<Plan[]> {
  const variants = each.length > 0 ? each.map((vars) => vars.split(/,(?=\w+=)/)) : [[]];
  const plans = await Promise.all(variants.map((vars) => loadPipeline(file, [...set, ...vars])));
  if (new Set(plans.map(({ sink }) => JSON.stringify(sink.options))).size < plans.length) {
    throw new UsageError('--each: give each an output of its own, as in --each input=en.jsonl,output=out/en');
  }
  return plans;
}

export async function run(file: string, flags: RunFlags): Promise<void> {
  const { device, limit, redo, finalize } = flags;
  const task = flags.shard === undefined ? undefined : parseTask(flags.shard);
  const runs = [];
  let status: number = EXIT.done;
  for (const plan of await plansOf(file, flags)) {
    const summary = await withMetrics(plan, task?.index ?? 0, flags, (metrics) =>
      runInTerminal(plan, { device, limit, redo, task, finalize, metrics }),
    );
    status = Math.max(status, reportSummary(summary));
    runs.push({ ...summary, error: summary.error === undefined ? undefined : messageOf(summary.error) });
    if (summary.status === 'interrupted') break;
  }
  process.exitCode = status;
  if (flags.json) printJson(flags.each ? { ...sumCounts(runs), runs } : runs[0]);
}
