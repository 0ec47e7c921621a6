import { log } from '../io/terminal.js';
import type { Progress, Snapshot } from '../runtime/progress.js';
import { formatCount, formatSeconds } from './output.js';

const BAR_WIDTH = 16;

function describe({ counts, shards, timesRealTime, fraction, secondsLeft }: Snapshot): string[] {
  return [
    `${Math.floor(fraction * 100)}%`,
    `${shards.done}/${shards.total} shards${shards.failed > 0 ? ` (${shards.failed} failed)` : ''}`,
    `${formatCount(counts.read)} rows${counts.rejected > 0 ? ` (${formatCount(counts.rejected)} rejected)` : ''}`,
    `${formatSeconds(counts.audioSeconds)} audio`,
    `${formatCount(timesRealTime)}x real time`,
    ...(secondsLeft === undefined ? [] : [`${formatSeconds(secondsLeft)} left`]),
  ];
}

/** Progress on stderr: one line that redraws itself on a terminal, and a plain line every ten seconds elsewhere. */
export class Display {
  private readonly live = process.stderr.isTTY && process.env.TERM !== 'dumb';
  private timer?: NodeJS.Timeout;

  readonly log = (message: string): void => {
    this.erase();
    log(message);
  };

  readonly start = (progress: Progress): void => {
    this.timer = setInterval(() => this.show(progress.snapshot()), this.live ? 250 : 10_000);
  };

  stop(): void {
    this.erase();
    clearInterval(this.timer);
    this.timer = undefined;
  }

  private show(snapshot: Snapshot): void {
    if (!this.live) {
      log(`${new Date().toISOString()} ${describe(snapshot).join(', ')}`);
      return;
    }
    const text = describe(snapshot).join('  ');
    const room = (process.stderr.columns || 80) - 1;
    const bar = '█'.repeat(Math.floor(snapshot.fraction * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
    process.stderr.write(`\r${text.length + BAR_WIDTH < room ? `${bar} ${text}` : text.slice(0, room)}\x1b[K`);
  }

  private erase(): void {
    if (this.live && this.timer) process.stderr.write('\r\x1b[K');
  }
}
