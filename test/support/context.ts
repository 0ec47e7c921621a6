import type { Context, RetryCause } from '../../src/core/context.js';

/** A context that remembers what it was told. */
export function testContext(
  signal: AbortSignal = new AbortController().signal,
): Context & { logs: string[]; retries: RetryCause[] } {
  const logs: string[] = [];
  const retries: RetryCause[] = [];
  return { signal, logs, retries, log: (line) => logs.push(line), retried: (cause) => retries.push(cause) };
}
