import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { messageOf, RunError } from '../core/errors.js';
import { outcomeOf, type Reason } from '../core/reasons.js';

/** The series of one run. The `stage` label is `source`, a stage's label, or `sink`. */
export class Metrics {
  readonly registry = new Registry();
  private readonly rows = this.counter('rows_total', 'Rows that left a stage', ['stage', 'outcome', 'reason']);
  private readonly audio = this.counter('audio_seconds_total', 'Audio in the rows that a stage passed on', ['stage']);
  readonly bytes = this.counter('bytes_total', 'Bytes that the source got through or the sink stored', ['stage']);
  readonly retries = this.counter('http_retries_total', 'Requests tried again', ['cause']);
  readonly parts = this.counter('parts_total', 'Output parts committed', []);
  readonly commits = this.counter('commits_total', 'Commits to the output', []);
  readonly shards = new Gauge({
    name: 'wavemill_shards',
    help: 'Input shards: in total, done and failed',
    labelNames: ['state'],
    registers: [this.registry],
  });
  readonly latency = new Histogram({
    name: 'wavemill_stage_duration_seconds',
    help: 'Time that a stage spent on one batch, or the sink on one part. The sum is its busy time',
    labelNames: ['stage'],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60],
    registers: [this.registry],
  });

  private readonly secondsTaken = new Map<string, number>();

  /** Each stage's busy seconds since the last call. */
  async takeStageSeconds(): Promise<Record<string, number>> {
    const sums = (await this.latency.get()).values.filter(({ metricName }) => metricName?.endsWith('_sum'));
    return Object.fromEntries(
      sums.map(({ labels, value }) => {
        const stage = String(labels.stage);
        const seconds = value - (this.secondsTaken.get(stage) ?? 0);
        this.secondsTaken.set(stage, value);
        return [stage, Number(seconds.toFixed(4))];
      }),
    );
  }

  passed(stage: string, rows: number, audioSeconds: number): void {
    this.rows.inc({ stage, outcome: 'passed', reason: 'none' }, rows);
    this.audio.inc({ stage }, audioSeconds);
  }

  dropped(stage: string, reason: Reason): void {
    this.rows.inc({ stage, outcome: outcomeOf(reason), reason });
  }

  /** Serves `/metrics` until `close` is called. */
  async serve(host: string, port: number): Promise<{ url: string; close(): void }> {
    collectDefaultMetrics({ register: this.registry, prefix: 'wavemill_' });
    // These are gauges named like counters, which promtool refuses.
    for (const kind of ['handles', 'requests', 'resources']) {
      this.registry.removeSingleMetric(`wavemill_nodejs_active_${kind}_total`);
    }
    const server = createServer(async (request, response) => {
      if (request.url?.split('?')[0] !== '/metrics') return void response.writeHead(404).end();
      response.writeHead(200, { 'content-type': this.registry.contentType }).end(await this.registry.metrics());
    });
    await once(server.listen(port, host), 'listening').catch((error) => {
      throw new RunError(`Cannot serve metrics on ${host}:${port}: ${messageOf(error)}. Choose another --metrics-port`);
    });
    const { address, family, port: bound } = server.address() as AddressInfo;
    return {
      url: `http://${family === 'IPv6' ? `[${address}]` : address}:${bound}/metrics`,
      close: () => server.close().closeAllConnections(),
    };
  }

  private counter<Label extends string>(name: string, help: string, labelNames: Label[]): Counter<Label> {
    return new Counter({ name: `wavemill_${name}`, help, labelNames, registers: [this.registry] });
  }
}
