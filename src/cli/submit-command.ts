import { type Command, Option } from 'commander';
import { positiveInteger, repeatable } from './common/arguments.js';

export interface SubmitFlags {
  set?: string[];
  to: 'slurm' | 'kubernetes';
  tasks: number;
  parallel?: number;
  gpus?: number;
  cpus?: number;
  memory?: number;
  device?: string;
  name?: string;
  dryRun?: boolean;
  sbatch?: string[];
  finalizeSbatch?: string[];
  logs?: string;
  image?: string;
  namespace?: string;
  volume?: string[];
  user?: string;
  env?: string[];
  secret?: string[];
}

/** The options of `run` that `submit` takes itself, or that make no sense for it. */
const NOT_PASSED = ['set', 'device', 'shard', 'limit'];

/** A mistake is better found now than after a wait in the queue. */
function checkOptions(submit: Command, runOptions: string[], { to }: SubmitFlags): void {
  const other = to === 'slurm' ? 'Kubernetes:' : 'Slurm:';
  for (const option of submit.options) {
    if (option.helpGroupHeading === other && submit.getOptionValue(option.attributeName()) !== undefined) {
      submit.error(`error: ${option.long} does not apply to --to ${to}`);
    }
  }
  const run = submit.parent!.commands.find((command) => command.name() === 'run')!;
  const { operands, unknown } = run.parseOptions(runOptions);
  // Only the name is repeated, since a value may be a secret.
  if (unknown[0]) submit.error(`error: \`wavemill run\` has no option ${unknown[0].split('=')[0]}`);
  if (operands.length > 0) submit.error('error: too many arguments. Put a --set value with * or spaces in quotes');
  if (run.getOptionValue('redo'))
    submit.error('error: run `wavemill finalize --redo` once, then submit without --redo');
  const barred = NOT_PASSED.find((name) => run.getOptionValueSource(name) === 'cli');
  if (barred) submit.error(`error: --${barred} cannot be given after --`);
}

export function declareSubmit(submit: Command): void {
  submit
    .description('run a pipeline as many tasks on Slurm or Kubernetes, and finalize it')
    .argument('[run-options...]', 'after --, more options for `wavemill run`')
    .addOption(new Option('--to <scheduler>', 'where to run it').choices(['slurm', 'kubernetes']).makeOptionMandatory())
    .requiredOption('--tasks <count>', 'how many tasks divide the inputs among them', positiveInteger)
    .option('--parallel <count>', 'how many of them may run at once; by default all', positiveInteger)
    .option('--gpus <count>', 'NVIDIA GPUs for each task; by default none', positiveInteger)
    .option('--cpus <count>', 'cores for each task; by default 8, or 8 for each GPU', positiveInteger)
    .option('--memory <GiB>', "memory for each task; by default the cluster's choice", positiveInteger)
    .option('--device <device>', 'as for `run`; by default cuda with --gpus, and otherwise auto')
    .option('--name <name>', "the job's name; by default the pipeline's")
    .option('--dry-run', 'print what would be submitted, without its secrets')
    .optionsGroup('Slurm:')
    .option('--sbatch <option>', 'one option for sbatch, as in --sbatch=--partition=gpu; repeatable', repeatable)
    .option('--finalize-sbatch <option>', 'the same, for the finalizing job alone; repeatable', repeatable)
    .option('--logs <folder>', 'where the jobs log; by default logs')
    .optionsGroup('Kubernetes:')
    .option('--image <image>', 'an image built from deploy/Dockerfile')
    .option('--namespace <name>', "by default that of kubectl's context")
    .option('--volume <claim:/path>', 'mount a PersistentVolumeClaim; repeatable', repeatable)
    .option('--user <uid:gid>', "who writes to the volumes; by default the image's user")
    .option('--env <name>', 'pass a variable of yours, such as HF_TOKEN, in a Secret; repeatable', repeatable)
    .option('--secret <name>', "make an existing Secret's keys variables; repeatable", repeatable)
    .action(async (file: string, runOptions: string[], flags: SubmitFlags) => {
      checkOptions(submit, runOptions, flags);
      await (await import('./submit.js')).submit(file, runOptions, flags);
    });

  submit
    .parent!.command('await-job', { hidden: true })
    .description('in a pod, wait until a Kubernetes Job has ended')
    .argument('<name>')
    .action(async (name: string) => (await import('./submit.js')).waitForJob(name));
}
