import { mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { messageOf, RunError, UsageError } from '../core/errors.js';
import { counted } from '../core/format.js';
import { shellLine, shellWord } from '../io/shell.js';
import { hand, type Job, type Submission, type Word } from './job.js';

export interface SlurmOptions {
  /** The words that start wavemill. The nodes must see them, and `file`, at the same paths. */
  program: string[];
  file: string;
  logs: string;
  /** More options for `sbatch`: for both jobs, and for the finalizing one alone. */
  sbatch: string[];
  finalizeSbatch: string[];
}

/** With `exec`, Slurm's SIGTERM reaches wavemill, which then saves what is done. */
function script(words: Word[]): string {
  const line = words.map((word) => (typeof word === 'string' ? shellWord(word) : `"$${word.variable}"`)).join(' ');
  return `#!/bin/sh\nexec ${line}\n`;
}

/** An array, and a job that waits for it. Options go on the command line, where nothing parses them a second time. */
export function slurmSubmission(job: Job, { program, file, logs, sbatch, finalizeSbatch }: SlurmOptions): Submission {
  const folder = resolve(logs);
  if (folder.includes('\\')) throw new UsageError(`--logs ${folder}: Slurm cannot log to a path with a backslash`);
  const stray = [...sbatch, ...finalizeSbatch].find((option) => !/^-\S*(=.*)?$/.test(option));
  if (stray !== undefined) {
    throw new UsageError(`--sbatch ${stray}: give one option at a time, as in --sbatch=--partition=gpu`);
  }
  const options = (name: string, suffix: string) => [
    '--parsable',
    `--job-name=${name}`,
    `--output=${join(folder.replaceAll('%', '%%'), `${name}-${suffix}.log`)}`,
    '--open-mode=append',
    '--export=ALL',
    '--nodes=1',
    '--ntasks=1',
    ...(job.gigabytes ? [`--mem=${job.gigabytes}G`] : []),
  ];
  const array = {
    options: [
      ...options(job.name, '%A_%a'),
      `--array=0-${job.tasks - 1}${job.parallel ? `%${job.parallel}` : ''}`,
      `--cpus-per-task=${job.cpus}`,
      ...(job.gpus > 0 ? [`--gres=gpu:${job.gpus}`] : []),
      ...sbatch,
    ],
    script: script([...program, 'run', file, ...job.run]),
  };
  const finalize = {
    options: [...options(`${job.name}-finalize`, '%j'), ...sbatch, ...finalizeSbatch],
    script: script([...program, 'finalize', file, ...job.finalize]),
  };
  // After a failed task, `afterok` would wait for ever. This runs, and says what is missing.
  const dependency = '--dependency=afterany:';
  const variables = Object.keys(job.hidden).join(', ');

  return {
    preview: [
      ...(variables ? [`# In the environment, and not shown: ${variables}`] : []),
      shellLine(['mkdir', '-p', folder]),
      `array=$(sbatch ${shellLine(array.options)} <<'END'\n${array.script}END\n) &&`,
      `sbatch ${shellLine(finalize.options)} ${dependency}"\${array%;*}" <<'END'\n${finalize.script}END`,
    ].join('\n'),

    async submit() {
      await mkdir(folder, { recursive: true }).catch((error) => {
        throw new RunError(`Cannot make the folder for logs: ${messageOf(error)}. Name another with --logs`);
      });
      const send = (args: string[], text: string) => {
        const answer = hand('sbatch', args, text, job.hidden);
        const id = /^(\d+)(;.*)?$/m.exec(answer)?.[1];
        if (!id) throw new RunError(`sbatch named no job${answer && `: ${answer}`}`);
        return id;
      };
      const tasks = send(array.options, array.script);
      try {
        const last = send([...finalize.options, dependency + tasks], finalize.script);
        return (
          `Submitted the array ${tasks}, of ${counted(job.tasks, 'task')}, and job ${last} to finalize it\n` +
          `Logs:   ${folder}\nWatch:  squeue --jobs ${tasks},${last}\nCancel: scancel ${last} ${tasks}`
        );
      } catch (error) {
        throw new RunError(
          `The array ${tasks} is submitted, but not the job that finalizes it. ${messageOf(error)}\n` +
            `Run \`wavemill finalize\` when the array ends, or \`scancel ${tasks}\` and submit again with --finalize-sbatch`,
        );
      }
    },
  };
}
