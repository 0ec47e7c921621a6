import type { Clip } from '../../core/clip.js';
import type { Device } from '../../core/context.js';
import { RunError } from '../../core/errors.js';
import type { Occupation } from '../metrics/station.js';
import type { ChainResult } from './chain.js';
import type { Plea } from './helpers.js';
import { Thread } from './thread.js';
import type { WorkerSetup } from './worker.js';

export interface PoolWatcher {
  onOccupation(occupation: Omit<Occupation, 'blocked'>): void;
  /** The encoders' processes have grown or shrunk by so many bytes. */
  onEncoderMemory(gain: number): void;
  onRetire(device: Device, failure: string): void;
}

export interface Trip extends ChainResult {
  device: Device;
  seconds: number;
}

/** Workers that run one chain of stages, fed from one queue. A GPU that fails leaves its batch to the others. */
export class Pool {
  private readonly threads: Thread[];
  private readonly live: Set<Thread>;
  /** The last is used first, so that no more threads start than the work needs. */
  private readonly idle: Thread[];
  /** Not in use until `grow` finds them needed. */
  private readonly reserve: Thread[];
  /** Whether some worker has been without a batch since `grow` last looked. */
  private slack = true;
  private readonly idleCount = new Int32Array(new SharedArrayBuffer(4));
  private loading = 0;
  private readonly waiting: ((thread: Thread) => void)[] = [];

  /** Has one worker per entry of `devices`, of which it uses `first` until it grows. */
  constructor(
    setup: Omit<WorkerSetup, 'device' | 'idle'>,
    devices: Device[],
    first: number,
    private readonly watcher: PoolWatcher,
  ) {
    this.threads = devices.map(
      (device) => new Thread({ ...setup, device, idle: this.idleCount }, (plea) => this.lend(plea)),
    );
    this.live = new Set(this.threads);
    this.idle = this.threads.slice(0, first).reverse();
    this.reserve = this.threads.slice(first);
  }

  get size(): number {
    return this.live.size - this.reserve.length;
  }

  /** Adds half as many workers again if none has been idle or loading since the last call, and `wanted`. */
  grow(wanted: boolean): void {
    if (wanted && !this.slack)
      for (const thread of this.reserve.splice(0, Math.ceil(this.size / 2))) this.release(thread);
    this.slack = this.idle.length + this.loading > 0;
  }

  async run(clips: Clip[], handedOver = false): Promise<Trip> {
    const thread = await this.take(handedOver);
    const { device } = thread.setup;
    const replaceable = () => device.provider !== 'cpu' && this.live.size > 1;
    try {
      if (!thread.started) await this.load(thread);
      const start = performance.now();
      const reply = await thread.run(clips, replaceable());
      if (!('failure' in reply)) {
        const { encoderBytes, ...result } = reply;
        this.noteMemory(thread, encoderBytes);
        return { ...result, device, seconds: (performance.now() - start) / 1000 };
      }
      // Were the batch at fault, it would fail on each GPU in turn, and the last of them ends the run.
      if (!reply.clips || !replaceable()) throw new RunError(reply.failure);
      this.live.delete(thread);
      this.noteMemory(thread, 0);
      this.watcher.onRetire(device, reply.failure);
      thread.close().catch(() => {});
      return this.run(reply.clips, true);
    } finally {
      this.release(thread);
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.threads.map((thread) => thread.close()));
    for (const thread of this.threads) this.noteMemory(thread, 0);
  }

  /** Has an idle worker do an errand for a busy one. If it fails, the busy one does the errand and meets any error. */
  private async lend({ errand, port }: Plea): Promise<void> {
    const thread = this.idle.length > 0 ? await this.take(false) : undefined;
    const work = async (helper: Thread) => {
      if (!helper.started) await this.load(helper);
      return helper.help(errand);
    };
    const result = thread && (await work(thread).catch(() => undefined));
    if (thread) this.release(thread);
    port.postMessage(result);
  }

  /** Rows leave in order, so a batch that was handed over is holding up the others, and goes `first`. */
  private async take(first: boolean): Promise<Thread> {
    const thread = this.idle.pop();
    this.report();
    return thread ?? new Promise((wake) => (first ? this.waiting.unshift(wake) : this.waiting.push(wake)));
  }

  /** An empty batch opens the stages, which is no measure of their pace. If it fails, so will the next. */
  private async load(thread: Thread): Promise<void> {
    this.loading++;
    this.report();
    await thread.run([], false).finally(() => this.loading--);
    this.report();
  }

  private release(thread: Thread): void {
    if (this.live.has(thread)) {
      const wake = this.waiting.shift();
      if (wake) wake(thread);
      else this.idle.push(thread);
    }
    this.report();
  }

  private report(): void {
    const { live, idle, loading } = this;
    this.slack ||= idle.length + loading > 0;
    this.watcher.onOccupation({ workers: live.size, loading, working: this.size - idle.length - loading });
    Atomics.store(this.idleCount, 0, idle.length);
  }

  private noteMemory(thread: Thread, bytes: number): void {
    this.watcher.onEncoderMemory(bytes - thread.encoderBytes);
    thread.encoderBytes = bytes;
  }
}
