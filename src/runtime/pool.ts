import pLimit, { type LimitFunction } from 'p-limit';
import { Piscina } from 'piscina';
import type { Clip } from '../core/clip.js';
import type { Device } from '../core/context.js';
import { messageOf, RunError } from '../core/errors.js';
import type { ChainResult, Step } from './chain.js';
import { type StageDrop, sampleBuffers } from './row.js';
import { Watchdog } from './watchdog.js';
import type { Reply, Task, WorkerSetup } from './worker.js';

/** Workers that run one chain of stages, fed from one queue. */
export class Pool {
  private readonly workers: Piscina[];
  private readonly idle: Piscina[];
  private readonly queue: LimitFunction;
  private closed = false;

  /** Starts one worker per entry of `devices`. */
  constructor(
    private readonly steps: Step[],
    devices: Device[],
    keepAudio: boolean,
  ) {
    this.workers = devices.map((device) =>
      new Piscina({
        filename: new URL('./worker.js', import.meta.url).href,
        workerData: { steps, device, keepAudio } satisfies WorkerSetup,
        minThreads: 1,
        maxThreads: 1,
        atomics: 'disabled',
        recordTiming: false,
        // A worker that dies between tasks is replaced, and has lost nothing.
      }).on('error', () => {}),
    );
    this.idle = [...this.workers];
    this.queue = pLimit(devices.length);
  }

  run(clips: Clip[]): Promise<ChainResult> {
    return this.queue(async () => {
      const worker = this.idle.pop()!;
      return this.attempt(worker, clips, false).finally(() => this.idle.push(worker));
    });
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all(this.workers.map((worker) => worker.destroy()));
  }

  /** A crash is tried once more, as it may not be the clip's fault. A hang or second crash in a decoder costs the clip. */
  private async attempt(worker: Piscina, clips: Clip[], crashedBefore: boolean): Promise<ChainResult> {
    if (this.closed) throw new RunError('The workers have been stopped');
    const watchdog = new Watchdog();
    const hang = new AbortController();
    const timer = watchdog.watch(() => hang.abort(watchdog.place));
    const transferList = sampleBuffers(clips);
    let reply: Reply;
    try {
      reply = await worker
        .run({ clips, watchdog: watchdog.memory } satisfies Task, { transferList, signal: hang.signal })
        .finally(() => clearInterval(timer));
    } catch (error) {
      const hung = hang.signal.aborted;
      const place: Watchdog['place'] = hung ? hang.signal.reason : watchdog.place;
      const intact = transferList.length === 0;
      if (intact && !hung && !crashedBefore) return this.attempt(worker, clips, true);
      if (!intact || !place) {
        const stages = this.steps.map(({ label }) => label).join(', ');
        throw new RunError(`The worker for ${stages} died: ${messageOf(error)}. Run the same command to go on`);
      }
      const stage = this.steps[place.step]!.label;
      const drop: StageDrop = hung
        ? { stage, reason: 'timeout', detail: `no result after ${place.seconds} s` }
        : { stage, reason: 'crashed', detail: messageOf(error) };
      const rest = await this.attempt(worker, clips.toSpliced(place.clip, 1), false);
      return { ...rest, outcomes: rest.outcomes.toSpliced(place.clip, 0, drop) };
    }
    if ('failure' in reply) throw new RunError(reply.failure);
    return reply;
  }
}
