import type { Drop, RejectReason } from './reasons.js';

/** A failure whose message tells the user the place, the cause and what to do. It ends the run with exit status 1. */
export class RunError extends Error {}

/** The command line or the pipeline file is wrong. Exit status 2. */
export class UsageError extends RunError {}

/** A component's options are wrong in a way that its schema cannot see. The loader adds the file and line. */
export class OptionError extends UsageError {
  constructor(
    message: string,
    /** The option at fault, from the component's own options. Empty for the component as a whole. */
    readonly path: (string | number)[] = [],
  ) {
    super(message);
  }
}

/** One input file cannot be read to its end. The others go on, and the run ends incomplete. */
export class ShardError extends RunError {}

/** One clip cannot be processed. It is listed under `rejects/` and the run goes on. */
export class Rejection extends Error {
  constructor(
    readonly reason: RejectReason,
    detail: string,
  ) {
    super(detail);
  }

  get drop(): Drop {
    return { reason: this.reason, detail: this.message };
  }
}

// A stage of the user's own may import these from another install of wavemill than the one that runs it.
for (const kind of [OptionError, Rejection]) {
  const mark = Symbol.for(`wavemill.${kind.name}`);
  Object.defineProperty(kind.prototype, mark, { value: true });
  Object.defineProperty(kind, Symbol.hasInstance, { value: (error: unknown) => mark in Object(error) });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Node's name for a failure, such as `ENOENT`, or an empty text. */
export const codeOf = (error: unknown): string => String((error as NodeJS.ErrnoException | undefined)?.code ?? '');
