import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Summary } from '../../src/runtime/run.js';
import { repoPath, tempFolder } from './files.js';

export interface Result {
  code: number | null;
  stdout: string;
  stderr: string;
  /** What `--json` printed. */
  readonly summary: Summary & { error?: string };
}

export interface Running {
  child: ChildProcess;
  done: Promise<Result>;
  /** Resolves with the match once stderr shows it. */
  says(pattern: RegExp): Promise<RegExpExecArray>;
}

export interface Launch {
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** A command to run Node under. */
  prefix?: string[];
}

/** Starts the real command in a process of its own. */
export function start(args: string[], { env, cwd, prefix = [] }: Launch = {}): Running {
  const [command, ...rest] = [...prefix, process.execPath, repoPath('dist/src/cli/main.js'), ...args];
  const child = spawn(command!, rest, { cwd, env: { ...process.env, NODE_TEST_CONTEXT: undefined, ...env } });
  const text = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (chunk) => {
      text[name] += chunk;
    });
  }
  const done = once(child, 'close').then(([code]) => ({
    code,
    ...text,
    get summary() {
      return JSON.parse(text.stdout);
    },
  }));
  const says = (pattern: RegExp) =>
    new Promise<RegExpExecArray>((resolve, reject) => {
      const look = () => {
        const match = pattern.exec(text.stderr);
        if (match) resolve(match);
      };
      child.stderr.on('data', look);
      look();
      done.then(() => reject(new Error(`ended without saying ${pattern}:\n${text.stderr}`)));
    });
  return { child, done, says };
}

export const wavemill = (args: string[], launch?: Launch): Promise<Result> => start(args, launch).done;

/** Saves a pipeline as a file and returns its path. */
export function pipelineFile(pipeline: object | string): string {
  const path = join(tempFolder(), 'pipeline.yaml');
  writeFileSync(path, typeof pipeline === 'string' ? pipeline : stringify(pipeline));
  return path;
}
