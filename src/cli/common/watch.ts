import { basename, resolve } from 'node:path';
import { log } from '../../io/terminal.js';
import type { Exporter } from '../../runtime/metrics/export.js';
import { Metrics } from '../../runtime/metrics/metrics.js';
import type { Plan } from '../../runtime/plan.js';

export interface MetricsFlags {
  metricsPort?: number;
  metricsHost: string;
  pushGateway?: string;
  runName?: string;
}

/** The last piece of the output's path or repository, which all tasks of a job have in common. */
function nameOf({ sink }: Plan): string {
  const { path, repo, to } = sink.options as { path?: string; repo?: string; to?: string };
  return basename(resolve(path ?? repo ?? to ?? sink.spec.name));
}

/** Serves or pushes a task's metrics for as long as `work` lasts. */
export async function withMetrics<T>(
  plan: Plan,
  task: number,
  flags: MetricsFlags,
  work: (metrics: Metrics) => Promise<T>,
): Promise<T> {
  const metrics = new Metrics({ run: flags.runName || nameOf(plan), task: String(task) });
  const exporters: Exporter[] = [];
  try {
    if (flags.metricsPort !== undefined) exporters.push(await metrics.serve(flags.metricsHost, flags.metricsPort));
    if (flags.pushGateway !== undefined) exporters.push(metrics.push(flags.pushGateway, log));
    for (const { url } of exporters) log(`Metrics: ${url}`);
    return await work(metrics);
  } finally {
    await Promise.all(exporters.map((exporter) => exporter.close()));
  }
}
