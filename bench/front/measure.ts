// Runs pipelines without an encoder in a process of their own, and says what they took.
import { execFile } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Summary } from '../../src/runtime/run.js';
import { pipelineFile } from '../../test/support/cli.js';
import { repoPath, tempFolder } from '../../test/support/files.js';
import type { Usage } from './usage.js';

export type Component = Record<string, object>;
export type Measured = Usage & Pick<Summary, 'written' | 'audioSeconds'> & { seconds: number };

export interface Case {
  source: Component;
  /** After `decode` and `resample`. */
  stages?: Component[];
  sink?(output: string): Component;
  env?: NodeJS.ProcessEnv;
}

export const COLUMNS = ['id', 'text', 'speaker', 'duration'];
export const CLI = repoPath('dist/src/cli/main.js');
export const CODES = { [repoPath('dist/bench/front/codes.js')]: {} };

export const whole = (number: number): string => Math.round(number).toLocaleString('en');

export async function timeNode(
  args: string[],
  env: NodeJS.ProcessEnv = {},
): Promise<[stdout: string, seconds: number]> {
  const start = performance.now();
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: { ...process.env, ...env } });
  return [stdout, (performance.now() - start) / 1000];
}

export async function measure(
  { source, stages = [], sink = (path) => ({ arrow: { path, columns: COLUMNS } }), env }: Case,
  through: 'command' | 'library' = 'command',
): Promise<Measured> {
  const folder = tempFolder();
  const usage = join(folder, 'usage.json');
  const pipeline = {
    source,
    stages: [{ decode: {} }, { resample: { rate: 24_000 } }, ...stages],
    sink: sink(join(folder, 'out')),
  };
  const args =
    through === 'command'
      ? [CLI, 'run', pipelineFile(pipeline), '--json', '--device=cpu']
      : [repoPath('dist/bench/front/library.js'), JSON.stringify(pipeline)];
  const preload = `--import=${new URL('usage.js', import.meta.url)}`;
  const [stdout, seconds] = await timeNode([preload, ...args], { ...env, BENCH_USAGE: usage });
  const { read, written, audioSeconds }: Summary = JSON.parse(stdout);
  if (written !== read) throw new Error(`Only ${written} of ${read} rows were written`);
  const used: Usage = JSON.parse(readFileSync(usage, 'utf8'));
  rmSync(folder, { recursive: true });
  return { ...used, written, audioSeconds, seconds };
}
