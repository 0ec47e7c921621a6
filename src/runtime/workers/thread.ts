import { Piscina } from 'piscina';
import type { Clip } from '../../core/clip.js';
import { messageOf, RunError } from '../../core/errors.js';
import type { StageDrop } from '../row.js';
import type { Errand, Plea } from './helpers.js';
import { transferables } from './parcel.js';
import { Watchdog } from './watchdog.js';
import type { Reply, Task, WorkerSetup } from './worker.js';

/** One worker thread, which starts with its first batch and is replaced when it dies. */
export class Thread {
  /** The resident memory of its encoders' processes, as last heard. */
  encoderBytes = 0;
  private piscina?: Piscina;
  private closed = false;

  constructor(
    readonly setup: WorkerSetup,
    private readonly onPlea: (plea: Plea) => void,
  ) {}

  get started(): boolean {
    return this.piscina !== undefined;
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.piscina?.destroy();
  }

  /**
   * A crash is tried once more, as it may not be the clip's fault. A hang or second crash in a decoder costs the clip.
   * With `returnable`, a stage's failure comes with the clips as they were given.
   */
  async run(clips: Clip[], returnable: boolean, crashedBefore = false): Promise<Reply> {
    if (this.closed) throw new RunError('The workers have been stopped');
    const watchdog = new Watchdog();
    const hang = new AbortController();
    const timer = watchdog.watch(() => hang.abort(watchdog.place));
    const transferList = transferables(clips);
    const intact = transferList.length === 0;
    const task: Task = { clips, watchdog: watchdog.memory, backUp: returnable && !intact };
    let reply: Reply;
    try {
      reply = await this.start()
        .run(task, { transferList, signal: hang.signal })
        .finally(() => clearInterval(timer));
    } catch (error) {
      const hung = hang.signal.aborted;
      const place: Watchdog['place'] = hung ? hang.signal.reason : watchdog.place;
      const { steps } = this.setup;
      const stages = steps.map(({ label }) => label).join(', ');
      // That is how a worker's failure to send its reply arrives.
      if (!(error instanceof Error) || error.name === 'DataCloneError') {
        throw new RunError(
          `A clip cannot go to or from the worker for ${stages}. Keep only plain data in it, and no function`,
        );
      }
      if (intact && !hung && !crashedBefore) return this.run(clips, returnable, true);
      if (!intact || !place) {
        throw new RunError(`The worker for ${stages} died: ${messageOf(error)}. Run the same command to go on`);
      }
      const stage = steps[place.step]!.label;
      const drop: StageDrop = hung
        ? { stage, reason: 'timeout', detail: `no result after ${place.seconds} s` }
        : { stage, reason: 'crashed', detail: messageOf(error) };
      reply = await this.run(clips.toSpliced(place.clip, 1), returnable);
      if ('outcomes' in reply) reply.outcomes.splice(place.clip, 0, drop);
    }
    return 'failure' in reply && returnable && intact ? { ...reply, clips } : reply;
  }

  async help(errand: Errand): Promise<unknown> {
    return this.closed ? undefined : this.start().run(errand, { name: 'help', transferList: errand.buffers });
  }

  private start(): Piscina {
    this.piscina ??= new Piscina({
      filename: new URL('./worker.js', import.meta.url).href,
      workerData: this.setup,
      minThreads: 1,
      maxThreads: 1,
      atomics: 'disabled',
      // Collects often, so that the buffers of finished clips do not pile up.
      resourceLimits: { maxYoungGenerationSizeMb: 8 },
      recordTiming: false,
      // A worker that dies between tasks is replaced, and has lost nothing.
    })
      .on('error', () => {})
      .on('message', this.onPlea);
    return this.piscina;
  }
}
