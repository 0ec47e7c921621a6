import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

export interface Finding {
  name: string;
  ok: boolean;
  /** What was found, or why it does not work. */
  detail: string;
  /** What to do, a line each. Commands are indented. */
  remedy: string[];
}

export const works = (name: string, detail: string): Finding => ({ name, ok: true, detail, remedy: [] });

export const fails = (name: string, detail: string, ...remedy: string[]): Finding => ({
  name,
  ok: false,
  detail,
  remedy,
});

/** What a program on PATH prints. */
export async function outputOf(program: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)(program, args, { timeout: 30_000, killSignal: 'SIGKILL' })).stdout;
}
