import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, RunError, UsageError } from '../core/errors.js';
import { scaled } from '../io/http/retry.js';
import { ACCOUNT_FOLDER } from './manifests.js';

const POLL_SECONDS = 15;
/** An hour's worth, to outlast an upgrade of the control plane. */
const MOST_FAILURES = 240;

export interface Cluster {
  url: string;
  /** The folder of the pod's service account. */
  account: string;
}

/** The cluster that this pod runs in. */
export function ownCluster(): Cluster {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
  if (!host || !port) throw new UsageError('await-job only runs in a Kubernetes pod');
  return { url: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`, account: ACCOUNT_FOLDER };
}

async function endOf(name: string, { url, account }: Cluster): Promise<string | undefined> {
  // The token is replaced every hour or so.
  const read = async (file: string) => (await readFile(join(account, file), 'utf8')).trim();
  const answer = await fetch(`${url}/apis/batch/v1/namespaces/${await read('namespace')}/jobs/${name}`, {
    headers: { authorization: `Bearer ${await read('token')}` },
    signal: AbortSignal.timeout(30_000),
  });
  const body = await answer.text();
  if (answer.status === 404) return 'gone';
  if (!answer.ok) throw new Error(`the API server answered ${answer.status}`);
  const conditions: { type: string; status: string }[] = JSON.parse(body).status?.conditions ?? [];
  return conditions
    .find(({ type, status }) => status === 'True' && /^(Complete|Failed)$/.test(type))
    ?.type.toLowerCase();
}

/** Waits until a Job has ended, well or not, as Slurm's `afterany` does. Returns how. */
export async function awaitJob(name: string, cluster: Cluster, log: (message: string) => void): Promise<string> {
  for (let failures = 0; ; await sleep(scaled(POLL_SECONDS))) {
    try {
      const end = await endOf(name, cluster);
      if (end) return end;
      failures = 0;
    } catch (error) {
      const problem = `Cannot read the Job ${name}: ${messageOf((error as Error).cause ?? error)}`;
      if (++failures >= MOST_FAILURES) throw new RunError(problem);
      if (failures === 1) log(`${problem}; trying again`);
    }
  }
}
