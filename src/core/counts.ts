import { z } from 'zod';
import { outcomeOf, type Reason } from './reasons.js';

const count = z.int().nonnegative();

/** What became of some rows. `read` is always the sum of the next three. */
export const countsSchema = z.object({
  read: count,
  written: count,
  filtered: count,
  rejected: count,
  /** Of the written rows. */
  audioSeconds: z.number(),
  /** The filtered and rejected rows, by reason. */
  reasons: z.record(z.string(), count),
});

export type Counts = z.infer<typeof countsSchema>;

export const noCounts = (): Counts => ({ read: 0, written: 0, filtered: 0, rejected: 0, audioSeconds: 0, reasons: {} });

export function countWritten(counts: Counts, seconds: number): void {
  counts.read++;
  counts.written++;
  counts.audioSeconds += seconds;
}

export function countDropped(counts: Counts, reason: Reason): void {
  counts.read++;
  counts[outcomeOf(reason)]++;
  counts.reasons[reason] = (counts.reasons[reason] ?? 0) + 1;
}

export function sumCounts(all: Iterable<Counts>): Counts {
  const sum = noCounts();
  for (const counts of all) {
    for (const key of ['read', 'written', 'filtered', 'rejected', 'audioSeconds'] as const) sum[key] += counts[key];
    for (const [reason, rows] of Object.entries(counts.reasons))
      sum.reasons[reason] = (sum.reasons[reason] ?? 0) + rows;
  }
  return sum;
}

/** Such as "12 blank_text, 3 empty_audio", the commonest first. */
export function describeReasons({ reasons }: Counts, outcome?: 'filtered' | 'rejected'): string {
  return Object.entries(reasons)
    .filter(([reason]) => outcome === undefined || outcomeOf(reason as Reason) === outcome)
    .sort(([, a], [, b]) => b - a)
    .map(([reason, rows]) => `${rows} ${reason}`)
    .join(', ');
}
