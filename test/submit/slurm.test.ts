import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { hideSecrets } from '../../src/submit/job.js';
import { slurmSubmission } from '../../src/submit/slurm.js';
import { tempFolder } from '../support/files.js';
import { AWKWARD, SIGNED, submitTo } from './support.js';

const SLURM = ['emilia-mimi', '--to', 'slurm', '--tasks', '4'];
const FULL = [
  ...[...SLURM, '--parallel', '2', '--gpus', '2', '--memory', '32', '--logs', '100% logs', '--name', 'My Job!'],
  ...['--set', `input=${SIGNED}`, '--set', `output=${AWKWARD}`, '--sbatch=--comment=a $b', '--finalize-sbatch=-pcpu'],
  ...['--', '--metrics-port', '9464'],
];

test('submits an array and a job that waits for it, and --dry-run prints a script that does the same', async () => {
  const { code, stdout, stderr, cwd, calls } = await submitTo('sbatch', FULL);
  assert.equal(code, 0, stderr);
  assert.match(stdout, /array 41, of 4 tasks, and job 42/);
  const [array, finalize] = calls();
  const output = `--output=${realpathSync(cwd)}/100%% logs/my-job-%A_%a.log`;
  for (const option of ['--array=0-3%2', '--gres=gpu:2', '--cpus-per-task=16', '--mem=32G', '--comment=a $b', output]) {
    assert.ok(array!.args.includes(option), option);
  }
  assert.ok(existsSync(join(cwd, '100% logs')));
  assert.deepEqual(finalize!.args.slice(-3), ['--comment=a $b', '-pcpu', '--dependency=afterany:41']);
  assert.doesNotMatch(finalize!.args.join(), /gres|array/);
  assert.match(array!.input, / run \/.*--shard=auto --device=cuda --metrics-port 9464\n$/);
  assert.match(finalize!.input, / finalize \/.*'\n$/);
  for (const { args, input, env } of calls()) {
    assert.doesNotMatch(args + input, /s3cr3t/);
    assert.equal(env.WAVEMILL_ARGUMENT_1, `--set=input=${SIGNED}`);
  }

  const dry = await submitTo('sbatch', ['--dry-run', ...FULL]);
  assert.doesNotMatch(dry.stdout + dry.stderr, /s3cr3t/);
  assert.deepEqual([dry.calls(), existsSync(join(dry.cwd, '100% logs'))], [[], false]);
  execFileSync('/bin/sh', ['-c', `mkdir() { :; }\n${dry.stdout}`], { cwd: dry.cwd, env: { PATH: dry.PATH } });
  const sent = (all: ReturnType<typeof calls>, folder: string) =>
    all.map(({ args, input }) => [args.map((arg) => arg.replace(folder, '')), input]);
  assert.deepEqual(sent(dry.calls(), dry.cwd), sent(calls(), cwd));
  assert.ok(!existsSync(join(dry.cwd, 'ran')));
});

test('any text reaches wavemill through the script as it was given', () => {
  const unit = fc.constantFrom(...'a \'"\\$`(){}*?~#%!;&|<>=\n\r\t\x1bé', 'END', 'https://h/', '?k=v');
  const property = fc.property(fc.array(fc.string({ unit }), { minLength: 1 }), (words) => {
    const job = { name: 'n', tasks: 1, cpus: 1, gpus: 0, ...hideSecrets(words, []) };
    const options = { program: ['printf', '%s\\0'], file: 'f', logs: '.', sbatch: [], finalizeSbatch: [] };
    const script = /<<'END'\n(.*?\n)END\n/s.exec(slurmSubmission(job, options).preview)![1]!;
    const env = { PATH: process.env.PATH, ...job.hidden };
    const printed = execFileSync('/bin/sh', ['-c', script], { cwd: tempFolder(), env, encoding: 'utf8' });
    assert.deepEqual(printed.split('\0').slice(2, -1), words);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test('says that the array runs when only its finalizing job is refused', async () => {
  const { code, stderr } = await submitTo('sbatch', SLURM, {}, 2);
  assert.match(stderr, /array 41 is submitted, but not .*no such partition.*scancel 41/s);
  assert.equal(code, 1);
});

test('finds mistakes before anything is submitted', async () => {
  const cases: [string[], RegExp][] = [
    [['--set', 'codebooks=99'], /codebooks: .*32/],
    [['--image', 'x'], /--image does not apply to --to slurm/],
    [['--sbatch', 'gpu'], /one option at a time/],
    [['--', '--metric-port=1'], /has no option --metric-port$/m],
    [['--', '--redo'], /finalize --redo` once/],
  ];
  for (const [args, message] of cases) {
    const { code, stderr, calls } = await submitTo('sbatch', [...SLURM, ...args]);
    assert.match(stderr, message);
    assert.deepEqual([code, calls()], [2, []]);
  }
  assert.match((await submitTo('other', SLURM)).stderr, /sbatch is not on PATH/);
});
