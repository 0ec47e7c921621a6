import { spawnSync } from 'node:child_process';
import { codeOf, RunError } from '../core/errors.js';
import { printable } from '../io/terminal.js';

/** A word of a command: as it stands, or the name of the environment variable that holds it. */
export type Word = string | { variable: string };

/** What any scheduler is asked to do. */
export interface Job {
  /** Lower-case letters, digits and inner hyphens. */
  name: string;
  tasks: number;
  /** How many may run at once. */
  parallel?: number;
  /** These three are for each task. */
  cpus: number;
  gpus: number;
  gigabytes?: number;
  /** What follows `wavemill run FILE` and `wavemill finalize FILE`. */
  run: Word[];
  finalize: Word[];
  /** The words that are kept out of scripts and manifests, by variable. */
  hidden: Record<string, string>;
}

export interface Submission {
  /** What `submit` would send, without the secrets. */
  preview: string;
  /** Returns what to tell the user. */
  submit(): Promise<string>;
}

/** Whether a text has a secret, or a control character, that a message would not show. */
export const isUnprintable = (text: string): boolean => printable(text) !== text;

/** Replaces the words that may hold a secret, or that would not stay on one line, by variables. */
export function hideSecrets(run: string[], finalize: string[]): Pick<Job, 'run' | 'finalize' | 'hidden'> {
  const variables = new Map<string, string>();
  const hide = (word: string): Word => {
    if (!isUnprintable(word) && !/[\n\t]|(token|secret|password|key)=/i.test(word)) return word;
    if (!variables.has(word)) variables.set(word, `WAVEMILL_ARGUMENT_${variables.size + 1}`);
    return { variable: variables.get(word)! };
  };
  const words = { run: run.map(hide), finalize: finalize.map(hide) };
  return { ...words, hidden: Object.fromEntries([...variables].map(([word, variable]) => [variable, word])) };
}

/** Gives a scheduler's client its input, without a shell, and returns what it printed. */
export function hand(program: string, args: string[], input: string, env: Record<string, string> = {}): string {
  const { status, error, stdout, stderr } = spawnSync(program, args, {
    input,
    env: { ...process.env, ...env },
    encoding: 'utf8',
  });
  if (status === 0) return stdout.trim();
  if (codeOf(error) === 'ENOENT') {
    throw new RunError(`${program} is not on PATH. Submit from a machine that has it, or see the job with --dry-run`);
  }
  throw new RunError(`${program} refused the job: ${stderr?.trim() || error?.message || `exit status ${status}`}`);
}
