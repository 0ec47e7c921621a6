import { UsageError } from '../core/errors.js';
import type { Source } from '../core/source.js';
import type { Task } from '../core/store.js';

function fromEnvironment(env: NodeJS.ProcessEnv): string {
  const { SLURM_ARRAY_TASK_ID: id, SLURM_ARRAY_TASK_MIN: first = '0', SLURM_ARRAY_TASK_COUNT: count } = env;
  if (id !== undefined) return `${Number(id) - Number(first)}/${count}`;
  if (env.JOB_COMPLETION_INDEX !== undefined && env.WAVEMILL_TASKS !== undefined) {
    return `${env.JOB_COMPLETION_INDEX}/${env.WAVEMILL_TASKS}`;
  }
  throw new UsageError(
    '--shard auto needs a Slurm array (SLURM_ARRAY_TASK_ID), or a Kubernetes Indexed Job (JOB_COMPLETION_INDEX) ' +
      'with WAVEMILL_TASKS set to its number of completions. Otherwise give it as I/N',
  );
}

/** Reads `I/N`, or `auto` for what the scheduler says. */
export function parseTask(given: string, env = process.env): Task {
  const text = given === 'auto' ? fromEnvironment(env) : given;
  const [, index, count] = (/^(\d{1,6})\/(\d{1,6})$/.exec(text) ?? []).map(Number);
  if (index !== undefined && count !== undefined && index < count) return { index, count };
  const gaps = given === 'auto' ? `, and the scheduler gives ${text}; number the tasks without gaps` : '';
  throw new UsageError(`--shard ${given}: it must be I/N with I from 0 to N-1, as in 0/4${gaps}`);
}

/** Whether the input at `position` is the task's to read. Without a task, all are. */
export const owns = (task: Task | undefined, position: number): boolean =>
  !task || position % task.count === task.index;

/** The source, reduced to one task's inputs. */
export function shareOf(source: Source, task: Task | undefined): Source {
  const positions = [...source.shards.keys()].filter((position) => owns(task, position));
  return {
    shards: positions.map((position) => source.shards[position]!),
    readers: source.readers,
    ownsBytes: source.ownsBytes,
    read: (index, cursor, signal) => source.read(positions[index]!, cursor, signal),
    close: () => source.close(),
  };
}
