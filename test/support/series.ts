import type { Metrics } from '../../src/runtime/metrics/metrics.js';

/** One metric's values, by their labels' values joined with spaces. */
export async function seriesOf(metrics: Metrics, name: string): Promise<Record<string, number>> {
  const { values } = await metrics.registry.getSingleMetric(`wavemill_${name}`)!.get();
  return Object.fromEntries(values.map(({ labels, value }) => [Object.values(labels).join(' '), value]));
}
