import { setMaxListeners } from 'node:events';
import type { Context, Device } from '../core/context.js';
import type { Source } from '../core/source.js';
import { resolveDevices } from '../models/devices/devices.js';
import { Metrics } from './metrics/metrics.js';
import { type Flow, located } from './plan.js';

export interface SessionOptions {
  /** `auto` (the default), `cpu`, `cuda`, `cuda:0,1` or `webgpu`. */
  device?: string;
  /** Stop once this many rows are read. An output is then left unpublished. */
  limit?: number;
  /** Stops the work. What has reached a sink is committed first. */
  signal?: AbortSignal;
  /** Collects the Prometheus series. */
  metrics?: Metrics;
  log?(message: string): void;
}

/** What one attempt at a flow holds while it lasts. */
export class Session {
  /** Aborted, with the reason, to stop reading and working. */
  readonly stop = new AbortController();
  readonly metrics: Metrics;
  readonly log: (message: string) => void;
  readonly context: Context;
  private readonly cleanUps: (() => unknown)[] = [];

  constructor(private readonly options: SessionOptions) {
    this.metrics = options.metrics ?? new Metrics();
    this.log = options.log ?? (() => {});
    this.metrics.begin();
    this.context = this.contextFor(this.stop.signal, 'source');
    this.onInterrupt(() => this.stop.abort(options.signal?.reason));
  }

  contextFor(signal: AbortSignal, side: 'source' | 'sink' = 'sink'): Context {
    setMaxListeners(0, signal);
    return { signal, log: this.log, retried: (cause, seconds) => this.metrics.retried(side, cause, seconds) };
  }

  onInterrupt(listener: () => void): void {
    this.options.signal?.addEventListener('abort', listener);
    this.onClose(() => this.options.signal?.removeEventListener('abort', listener));
  }

  onClose(cleanUp: () => unknown): void {
    this.cleanUps.push(cleanUp);
  }

  /** Finds the devices and lists the inputs. */
  async open({ source, stages, fields }: Flow): Promise<{ source: Source; devices: Device[] }> {
    const { device = 'auto', signal } = this.options;
    signal?.throwIfAborted();
    const needsDevice = stages.some(({ spec }) => spec.runs === 'device');
    const devices = await resolveDevices(device === 'auto' && !needsDevice ? 'cpu' : device, this.log);
    const opened = await located(source, () => source.spec.open(source.options, fields, this.context));
    this.onClose(() => opened.close());
    return { source: opened, devices };
  }

  async close(): Promise<void> {
    this.stop.abort();
    this.metrics.end();
    await Promise.allSettled(this.cleanUps.map(async (cleanUp) => cleanUp()));
  }
}
