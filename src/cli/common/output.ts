import { inspect } from 'node:util';
import type { Context } from '../../core/context.js';
import { type Counts, describeReasons } from '../../core/counts.js';
import { RunError, UsageError } from '../../core/errors.js';
import { formatCount, formatSeconds } from '../../core/format.js';
import { redact } from '../../io/redact.js';
import { log, printable } from '../../io/terminal.js';
import { EXIT } from './exit.js';

export const print = (text: string): void => void process.stdout.write(`${printable(text)}\n`);

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, (_, inner) => (typeof inner === 'string' ? redact(inner) : inner))}\n`);
}

/** For commands that run nothing. */
export const plainContext: Context = { signal: new AbortController().signal, log, retried: () => {} };

/** Prints an error and returns the exit status for it. Only a bug gets a stack trace. */
export function reportError(error: unknown): number {
  if (error instanceof RunError) log(`error: ${error.message}`);
  else log(`unexpected error: ${error instanceof Error ? error.stack : inspect(error)}`);
  return error instanceof UsageError ? EXIT.usage : EXIT.failed;
}

export function formatCounts(counts: Counts): string {
  const dropped = (outcome: 'filtered' | 'rejected') =>
    `${formatCount(counts[outcome])} ${outcome}${counts[outcome] > 0 ? ` (${describeReasons(counts, outcome)})` : ''}`;
  return (
    `${formatCount(counts.read)} rows read = ${formatCount(counts.written)} written ` +
    `(${formatSeconds(counts.audioSeconds)} of audio) + ${dropped('filtered')} + ${dropped('rejected')}`
  );
}
