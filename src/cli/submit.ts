import { basename, extname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { UsageError } from '../core/errors.js';
import { hubToken } from '../io/hub/settings.js';
import { log } from '../io/terminal.js';
import { parseDeviceRequest } from '../models/devices/devices.js';
import { parsePipeline, readPipeline } from '../pipeline/load.js';
import { located } from '../runtime/plan.js';
import { awaitJob, ownCluster } from '../submit/await-job.js';
import { hideSecrets, type Job, type Submission } from '../submit/job.js';
import { kubernetesSubmission } from '../submit/kubernetes.js';
import { slurmSubmission } from '../submit/slurm.js';
import { plainContext, print } from './common/output.js';
import type { SubmitFlags } from './submit-command.js';

const CPUS_PER_GPU = 8;
/** Kubernetes allows 63 characters, of which a submission's suffixes take 16. */
const LONGEST_NAME = 40;

function jobOf(file: string, runOptions: string[], flags: SubmitFlags): Job {
  // With `auto`, a job that has its GPUs but cannot use them would quietly spend its hours on the CPU.
  const { tasks, parallel, gpus = 0, device = gpus > 0 ? 'cuda' : 'auto' } = flags;
  parseDeviceRequest(device);
  const words = (flags.name ?? basename(file, extname(file))).toLowerCase().match(/[a-z0-9]+/g) ?? ['wavemill'];
  const sets = (flags.set ?? []).map((set) => `--set=${set}`);
  // Makes the token known as a secret, whatever it looks like.
  hubToken();
  return {
    name: words.join('-').slice(0, LONGEST_NAME).replace(/-$/, ''),
    tasks,
    parallel,
    cpus: flags.cpus ?? CPUS_PER_GPU * Math.max(1, gpus),
    gpus,
    gigabytes: flags.memory,
    ...hideSecrets([...sets, '--shard=auto', `--device=${device}`, ...runOptions], sets),
  };
}

async function prepare(given: string, runOptions: string[], flags: SubmitFlags): Promise<Submission> {
  const { file, text } = await readPipeline(given);
  const { sink, layout, definition } = await parsePipeline(text, file, flags.set);
  const job = jobOf(file, runOptions, flags);
  if (flags.to === 'slurm') {
    const { logs = 'logs', sbatch = [], finalizeSbatch = [] } = flags;
    const program = [process.execPath, fileURLToPath(new URL('main.js', import.meta.url))];
    return slurmSubmission(job, { program, file: resolve(file), logs, sbatch, finalizeSbatch });
  }
  const { image, namespace, user, env = [], secret: secrets = [], volume: volumes = [] } = flags;
  if (!image) throw new UsageError('--to kubernetes needs --image: build deploy/Dockerfile and push it to a registry');
  const { store } = await located(sink, () => sink.spec.open(sink.options, plainContext, layout));
  const pipeline = { text, stages: (definition as { stages?: unknown[] }).stages ?? [], output: store.location };
  return kubernetesSubmission(job, { image, namespace, user, pipeline, env, secrets, volumes });
}

export async function submit(file: string, runOptions: string[], flags: SubmitFlags): Promise<void> {
  const submission = await prepare(file, runOptions, flags);
  print(flags.dryRun ? submission.preview : await submission.submit());
}

export async function waitForJob(name: string): Promise<void> {
  const cluster = ownCluster();
  log(`Waiting for the Job ${name}`);
  log(`The Job ${name} is ${await awaitJob(name, cluster, log)}`);
}
