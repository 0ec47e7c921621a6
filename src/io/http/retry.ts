import { setTimeout as sleep } from 'node:timers/promises';
import type { Context, RetryCause } from '../../core/context.js';
import { RunError, UsageError } from '../../core/errors.js';
import { redact } from '../redact.js';

/** With the backoff below, 14 tries span about three minutes. A link that is refused when fresh gets half a minute. */
const TRIES: Record<RetryCause, number> = { network: 14, stalled: 14, server: 14, expired: 8, throttled: 40 };
const FIRST_CONTACT = { tries: 5, milliseconds: 4000 };
const LONGEST_THROTTLE_SECONDS = 4 * 3600;
const LONG_WAIT_SECONDS = 4;
const ALWAYS_TOLD_SECONDS = 600;
const LOG_EVERY_SECONDS = 20;

/** The milliseconds that stand for a wait of `seconds`. */
export function scaled(seconds: number): number {
  const scale = Number(process.env.WAVEMILL_RETRY_SCALE || 1);
  if (!(scale > 0 && scale <= 100)) throw new UsageError('WAVEMILL_RETRY_SCALE must be a number above 0, at most 100');
  return seconds * 1000 * scale;
}

/** What all requests to one server share. */
export interface Origin {
  answered: boolean;
  pausedUntil: number;
  quietUntil: number;
}

const origins = new Map<string, Origin>();

export function originOf(url: URL): Origin {
  const origin = origins.get(url.origin) ?? { answered: false, pausedUntil: 0, quietUntil: 0 };
  origins.set(url.origin, origin);
  return origin;
}

async function wait(milliseconds: number, signal: AbortSignal): Promise<void> {
  await sleep(milliseconds, undefined, { signal }).catch(() => signal.throwIfAborted());
}

/** Waits for as long as the server has asked any of our requests to. */
export async function unpaused(origin: Origin, signal: AbortSignal): Promise<void> {
  while (origin.pausedUntil > performance.now()) {
    await wait(origin.pausedUntil - performance.now() + scaled(Math.random() / 2), signal);
  }
}

/** A failure that may pass. */
export class Transient extends Error {
  constructor(
    readonly kind: RetryCause,
    message: string,
    /** `seconds` is the wait that the server asked for; `unreachable` says that no connection came about. */
    readonly hint: { seconds?: number; unreachable?: boolean } = {},
  ) {
    super(message);
  }
}

/** A failure that did not pass. */
export class Unavailable extends RunError {}

export interface Task {
  url: URL;
  /** Names the file or repository in messages. */
  label: string;
  context: Context;
  signal: AbortSignal;
  /** Fewer tries than usual for some kinds of failure. */
  tries?: Partial<Record<RetryCause, number>>;
}

const duration = (seconds: number) => (seconds < 120 ? `${Math.ceil(seconds)} s` : `${Math.round(seconds / 60)} min`);

/** The tries that one task has left. */
export class Retries {
  private failures: Partial<Record<RetryCause, number>> = {};
  private throttledSeconds = 0;
  private readonly started = performance.now();

  constructor(private readonly task: Task) {}

  progressed(): void {
    this.failures = {};
    this.throttledSeconds = 0;
  }

  /** Waits until the next try is due. Throws if there is to be none. */
  async after(error: unknown): Promise<void> {
    const { url, label, context, signal, tries } = this.task;
    signal.throwIfAborted();
    if (!(error instanceof Transient)) throw error;
    const { kind, message, hint } = error;
    const failures = (this.failures[kind] ?? 0) + 1;
    this.failures[kind] = failures;
    const origin = originOf(url);

    // A server that has never answered is more likely misspelt than down.
    const late = hint.unreachable && performance.now() - this.started > FIRST_CONTACT.milliseconds;
    if (!origin.answered && (late || failures >= Math.min(FIRST_CONTACT.tries, tries?.[kind] ?? Infinity))) {
      const remedy = 'Check the address, the network and any proxy (HTTPS_PROXY, HTTP_PROXY, NO_PROXY).';
      throw new Unavailable(redact(`${label}: cannot reach ${url.host}: ${message}. ${remedy}`));
    }

    const backoff = Math.min(30, 2 ** (failures - 3)) * (0.75 + Math.random() / 4);
    const seconds = Math.max(backoff, hint.seconds ?? 0);
    if (hint.seconds) this.throttledSeconds += seconds;
    if (failures >= (tries?.[kind] ?? TRIES[kind]) || this.throttledSeconds > LONGEST_THROTTLE_SECONDS) {
      const asked = hint.seconds ? ` and asked for a wait of ${duration(hint.seconds)}` : '';
      const remedy = 'Run the same command again when the server is back.';
      throw new Unavailable(redact(`${label}: ${message}${asked}; gave up after try ${failures}. ${remedy}`));
    }

    context.retried(kind, scaled(seconds) / 1000);
    // Many readers meet the same outage, and one line speaks for all. Only a very long wait is always told.
    const news = performance.now() >= origin.quietUntil || seconds > ALWAYS_TOLD_SECONDS;
    if ((seconds >= LONG_WAIT_SECONDS || kind === 'stalled') && news) {
      origin.quietUntil = performance.now() + scaled(LOG_EVERY_SECONDS);
      context.log(redact(`${label}: ${message}; trying again in ${duration(seconds)}`));
    }
    await wait(scaled(seconds), signal);
  }
}

/** Repeats `attempt` while it fails with a `Transient` and tries are left. */
export async function retrying<T>(task: Task, attempt: () => Promise<T>): Promise<T> {
  const retries = new Retries(task);
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      await retries.after(error);
    }
  }
}
