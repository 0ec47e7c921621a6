import { type Counts, countDropped, countWritten, describeReasons } from '../../core/counts.js';
import { RunError } from '../../core/errors.js';
import { outcomeOf } from '../../core/reasons.js';
import type { Shard } from '../../core/source.js';
import type { PartRecord } from '../output/records.js';
import { countsOf } from '../output/records.js';
import type { Row } from '../row.js';

/** While rows are still coming, the budget is taken of at least this many, so that a bad start is not the end. */
const MIN_ROWS_FOR_BUDGET = 1000;

export interface Snapshot {
  counts: Counts;
  shards: { total: number; done: number; failed: number };
  /** Of this attempt: seconds of audio written per second. */
  timesRealTime: number;
  /** The share of the input that is behind us. */
  fraction: number;
  secondsLeft?: number;
}

/** A running account of the whole output, including rows that are not committed yet. */
export class Progress {
  readonly counts: Counts;
  readonly failures: { shard: string; error: string }[] = [];
  /** The first dropped row of each reason in this attempt, to explain a failure by. */
  private readonly examples = new Map<string, string>();
  /** Each shard's share of the input, how much of the shard is behind us, and the sum of their products. */
  private readonly weights: number[];
  private readonly fractions: number[];
  private behind = 0;
  private readonly done = new Set<number>();
  private readonly start: { time: number; audioSeconds: number; fraction: number };

  constructor(
    private readonly shards: Shard[],
    records: PartRecord[][],
  ) {
    this.counts = countsOf(records.flat());
    const known = shards.flatMap(({ size }) => size ?? []);
    const typical = known.reduce((sum, size) => sum + size, 0) / known.length || 1;
    const all = shards.reduce((sum, { size }) => sum + (size || typical), 0);
    this.weights = shards.map(({ size }) => (size || typical) / all);
    this.fractions = shards.map(() => 0);
    for (const [shard, own] of records.entries()) {
      if (own.at(-1)?.last) this.endShard(shard);
      else this.advance(shard, own.at(-1)?.offset ?? 0);
    }
    this.start = { time: performance.now(), audioSeconds: this.counts.audioSeconds, fraction: this.fraction };
  }

  count({ shard, id, offset, clip, drop }: Row): void {
    this.advance(shard, offset);
    if (drop) countDropped(this.counts, drop.reason);
    else countWritten(this.counts, clip?.duration ?? 0);
    if (drop && !this.examples.has(drop.reason)) {
      const outcome = outcomeOf(drop.reason);
      this.examples.set(
        drop.reason,
        `${id} in ${this.shards[shard]!.name}, ${outcome} by ${drop.stage}: ${drop.detail}`,
      );
    }
  }

  endShard(shard: number): void {
    this.done.add(shard);
    this.reach(shard, 1);
  }

  snapshot(): Snapshot {
    const seconds = (performance.now() - this.start.time) / 1000;
    const { counts, fraction, start } = this;
    return {
      counts,
      shards: { total: this.shards.length, done: this.done.size, failed: this.failures.length },
      timesRealTime: (counts.audioSeconds - start.audioSeconds) / seconds,
      fraction,
      secondsLeft: fraction > start.fraction ? (seconds * (1 - fraction)) / (fraction - start.fraction) : undefined,
    };
  }

  /** The error to end on, if more rows are rejected than `maxRate` allows. */
  overBudget(maxRate: number, final: boolean): RunError | undefined {
    const { read, rejected } = this.counts;
    if (rejected / Math.max(read, final ? 1 : MIN_ROWS_FOR_BUDGET) <= maxRate) return undefined;
    return new RunError(
      `${rejected} of ${read} rows were rejected (${describeReasons(this.counts, 'rejected')}), and ` +
        `rejects.maxRate allows ${maxRate}.${this.explain()}\nAn output lists them in rejects/. ` +
        'To go on without them, raise rejects.maxRate and run again.\n' +
        'A table takes mended rows in only if you delete those lists and run with --redo',
    );
  }

  /** The error to end on, if the output has no row. */
  nothingWritten(): RunError | undefined {
    const { read, written } = this.counts;
    if (written > 0) return undefined;
    if (read === 0) return new RunError('Nothing was written: the input files hold no rows');
    return new RunError(
      `Nothing was written: all ${read} rows were dropped (${describeReasons(this.counts)}).${this.explain()}`,
    );
  }

  private explain(): string {
    return [...this.examples.values()].map((example) => `\n  For example ${example}`).join('');
  }

  private advance(shard: number, offset: number): void {
    const { size } = this.shards[shard]!;
    if (size) this.reach(shard, Math.min(1, offset / size));
  }

  private reach(shard: number, fraction: number): void {
    this.behind += (fraction - this.fractions[shard]!) * this.weights[shard]!;
    this.fractions[shard] = fraction;
  }

  private get fraction(): number {
    return this.done.size === this.shards.length ? 1 : Math.min(1, this.behind);
  }
}
