import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { RETRY_CAUSES, type RetryCause } from '../../core/context.js';
import { outcomeOf, type Reason } from '../../core/reasons.js';
import { type Exporter, type Identity, pushMetrics, serveMetrics } from './export.js';
import type { Line } from './line.js';
import type { Progress } from './progress.js';
import { registerState } from './state.js';

/** Before decoding, a duration is whatever the metadata claims. */
const countable = (seconds: number) => (seconds > 0 && seconds < Infinity ? seconds : 0);

/** The series of one run at a time. The `stage` label is `source`, a stage's label, or `sink`. */
export class Metrics {
  readonly registry = new Registry();
  /** These two are read when the series are. The runtime sets them once rows are about to flow. */
  progress?: Progress;
  line?: Line;

  private readonly rows = this.counter('rows_total', 'Rows that left a stage', ['stage', 'outcome', 'reason']);
  private readonly audio = this.counter('audio_seconds_total', 'Audio in the rows that a stage passed on', ['stage']);
  readonly bytes = this.counter('bytes_total', 'Bytes read by the source, passed on by a stage, or stored', ['stage']);
  readonly latency = new Histogram({
    ...this.named('stage_duration_seconds', 'Time for a row of the source, a batch of a stage, or a part', ['stage']),
    buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120],
  });
  readonly queueFill = this.gauge('queue_fill_ratio', 'How full the queue that starts at a stage is', ['stage']);

  private readonly workers = this.gauge('workers', 'Workers that are up, or have failed', ['device', 'state']);
  private readonly deviceBusy = this.counter('device_busy_seconds_total', "Its workers' time on batches", ['device']);
  private readonly deviceAudio = this.counter('device_audio_seconds_total', 'Audio that it got through', ['device']);
  private readonly batchFill = new Histogram({
    ...this.named('batch_fill_ratio', 'Audio in a batch, as a share of a full one', ['device']),
    buckets: [0.1, 0.25, 0.5, 0.75, 0.9, 1],
  });
  readonly encoderMemory = this.gauge('encoder_memory_bytes', "Resident memory of the encoders' processes", []);

  private readonly retries = this.counter('http_retries_total', 'Requests tried again', ['stage', 'cause']);
  private readonly waits = this.counter('http_wait_seconds_total', 'Pauses before those retries', ['stage', 'cause']);
  readonly parts = this.counter('parts_total', 'Output parts committed', []);
  readonly commits = this.counter('commits_total', 'Commits to the output', []);
  readonly running = this.gauge('running', '1 until the run has ended', []);

  private readonly secondsTaken = new Map<string, number>();

  /** `identity` is put on every series. */
  constructor(private readonly identity: Identity = { run: 'default', task: '0' }) {
    this.registry.setDefaultLabels(identity);
    registerState(this);
    // Prometheus sees no increase in a series that starts above zero.
    for (const stage of ['source', 'sink']) {
      this.passed(stage, 0, 0);
      this.bytes.inc({ stage }, 0);
      for (const cause of RETRY_CAUSES)
        for (const series of [this.retries, this.waits]) series.inc({ stage, cause }, 0);
    }
  }

  passed(stage: string, rows: number, audioSeconds: number): void {
    this.rows.inc({ stage, outcome: 'passed', reason: 'none' }, rows);
    this.audio.inc({ stage }, countable(audioSeconds));
  }

  dropped(stage: string, reason: Reason): void {
    this.rows.inc({ stage, outcome: outcomeOf(reason), reason });
  }

  retried(stage: 'source' | 'sink', cause: RetryCause, seconds = 0): void {
    this.retries.inc({ stage, cause });
    this.waits.inc({ stage, cause }, seconds);
    if (cause === 'throttled') this.line?.noteThrottling(stage, seconds);
  }

  workerStarted(device: string): void {
    this.workers.inc({ device, state: 'up' });
    this.workers.inc({ device, state: 'failed' }, 0);
  }

  workerFailed(device: string): void {
    this.workers.dec({ device, state: 'up' });
    this.workers.inc({ device, state: 'failed' });
  }

  batchDone(
    device: string,
    { fill, seconds, audioSeconds }: Record<'fill' | 'seconds' | 'audioSeconds', number>,
  ): void {
    this.batchFill.observe({ device }, Math.min(1, countable(fill)));
    this.deviceBusy.inc({ device }, seconds);
    this.deviceAudio.inc({ device }, countable(audioSeconds));
  }

  begin(): void {
    this.progress = this.line = undefined;
    this.workers.reset();
    this.running.set(1);
  }

  end(): void {
    this.line?.stop();
    this.running.set(0);
  }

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

  /** Serves `/metrics` until it is closed. */
  serve(host: string, port: number): Promise<Exporter> {
    return serveMetrics(this.registry, host, port);
  }

  /** Sends the series to a Pushgateway now, every few seconds, and when it is closed. */
  push(gateway: string, log: (message: string) => void = () => {}): Exporter {
    return pushMetrics(this.registry, this.identity, gateway, log);
  }

  private named<Label extends string>(name: string, help: string, labelNames: Label[]) {
    return { name: `wavemill_${name}`, help, labelNames, registers: [this.registry] };
  }

  private counter<Label extends string>(name: string, help: string, labelNames: Label[]): Counter<Label> {
    return new Counter(this.named(name, help, labelNames));
  }

  private gauge<Label extends string>(name: string, help: string, labelNames: Label[]): Gauge<Label> {
    return new Gauge(this.named(name, help, labelNames));
  }
}
