import { log, printable } from '../../io/terminal.js';
import type { Metrics } from '../../runtime/metrics/metrics.js';
import type { Progress } from '../../runtime/metrics/progress.js';
import { progressFrame, progressLine } from './frame.js';

/** Progress on stderr: a block that redraws itself on a terminal, and a plain line every ten seconds elsewhere. */
export class Display {
  private readonly live = process.stderr.isTTY && process.env.TERM !== 'dumb';
  private timer?: NodeJS.Timeout;
  private shown: string[] = [];

  readonly log = (message: string): void => {
    this.draw([]);
    log(message);
  };

  readonly start = (progress: Progress, metrics: Metrics): void => {
    const show = () => {
      const [snapshot, load] = [progress.snapshot(), metrics.line?.recent()];
      const { columns, rows } = process.stderr;
      if (this.live) this.draw(progressFrame(snapshot, load, (columns || 80) - 1, (rows || 24) - 1));
      else log(`${new Date().toISOString()} ${progressLine(snapshot, load)}`);
    };
    this.timer = setInterval(show, this.live ? 500 : 10_000);
  };

  stop(): void {
    this.draw([]);
    clearInterval(this.timer);
  }

  private draw(lines: string[]): void {
    if (this.shown.length + lines.length === 0) return;
    // A terminal that was made narrower has folded the lines that it shows.
    const columns = process.stderr.columns || 80;
    const height = this.shown.reduce((sum, line) => sum + Math.max(1, Math.ceil(line.length / columns)), 0);
    const text = lines.map((line) => `${printable(line)}\x1b[K\n`).join('');
    process.stderr.write(`\r${height > 0 ? `\x1b[${height}A` : ''}${text}\x1b[J`);
    this.shown = lines;
  }
}
