import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { repoPath } from './files.js';

/** `scripts/setup-python.sh` makes the default. */
export const PYTHON = process.env.PYTHON ?? repoPath('.venv/bin/python');

/** Runs a script of the repository and returns what it printed. Only for `*.check.ts`. */
export async function python(script: string, args: string[] = [], env: NodeJS.ProcessEnv = {}): Promise<string> {
  const { stdout } = await promisify(execFile)(PYTHON, [repoPath(script), ...args], {
    env: { ...process.env, ...env },
    maxBuffer: 2 ** 30,
  });
  return stdout;
}
