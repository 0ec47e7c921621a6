import type { Guard } from './chain.js';

const [SECONDS, STEP, CLIP, TURN] = [0, 1, 2, 3];
const TICK_MS = 250;

/** Shared memory in which a worker notes the clip that it is on, to be read while it hangs or after it has died. */
export class Watchdog implements Guard {
  private readonly cells: Int32Array;

  constructor(readonly memory: SharedArrayBuffer = new SharedArrayBuffer(16)) {
    this.cells = new Int32Array(memory);
  }

  enter(step: number, clip: number, seconds: number): void {
    this.cells[STEP] = step;
    this.cells[CLIP] = clip;
    Atomics.add(this.cells, TURN, 1);
    Atomics.store(this.cells, SECONDS, Math.ceil(seconds));
  }

  leave(): void {
    Atomics.store(this.cells, SECONDS, 0);
  }

  /** Where the worker is, if in a stage with a timeout. */
  get place(): { step: number; clip: number; seconds: number } | undefined {
    const seconds = Atomics.load(this.cells, SECONDS);
    return seconds > 0 ? { step: this.cells[STEP]!, clip: this.cells[CLIP]!, seconds } : undefined;
  }

  /** Calls `onHang` when one clip overstays. Counts ticks, not clock time, so that suspending the job is harmless. */
  watch(onHang: () => void): NodeJS.Timeout {
    let seenTurn = 0;
    let waitedMs = 0;
    return setInterval(() => {
      const turn = Atomics.load(this.cells, TURN);
      waitedMs = turn === seenTurn ? waitedMs + TICK_MS : 0;
      seenTurn = turn;
      if (waitedMs >= (this.place?.seconds ?? Infinity) * 1000) onHang();
    }, TICK_MS);
  }
}
