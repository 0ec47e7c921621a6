import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { repoPath } from './files.js';

/** Runs a script of the repository with `$PYTHON` and returns what it printed. Only for `*.check.ts`. */
export async function python(script: string, args: string[] = [], env: NodeJS.ProcessEnv = {}): Promise<string> {
  const { stdout } = await promisify(execFile)(process.env.PYTHON ?? 'python3', [repoPath(script), ...args], {
    env: { ...process.env, ...env },
    maxBuffer: 2 ** 30,
  });
  return stdout;
}
