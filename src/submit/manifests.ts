import type { Job, Word } from './job.js';

const PIPELINE_FOLDER = '/etc/wavemill';
const PIPELINE_KEY = 'pipeline.yaml';
/** How often a task that fails is started again. It goes on from its last commit. */
const RETRIES = 3;
const USAGE_STATUS = 2;
export const ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';
export const LABEL = 'app.kubernetes.io/instance';

export interface Workload {
  image: string;
  namespace?: string;
  user?: { runAsUser: number; runAsGroup: number };
  /** The pipeline file's text, which goes into the Secret if `confidential`. */
  pipeline: { text: string; confidential: boolean };
  /** Variables to set through the Secret, besides the job's hidden words. */
  env: Record<string, string>;
  /** Secrets of the user's, whose keys become variables. */
  secrets: string[];
  volumes: { claim: string; path: string }[];
}

export interface Manifest {
  kind: string;
  [field: string]: unknown;
}

/** Kubernetes expands `$(NAME)` in arguments, and takes `$$` for a dollar. */
const argument = (word: Word) => (typeof word === 'string' ? word.replaceAll('$', () => '$$') : `$(${word.variable})`);

/** Everything that one submission creates, in order. All but the finalizing Job are called `job.name`. */
export function manifests(job: Job, workload: Workload): Manifest[] {
  const { image, namespace, user, pipeline, env, secrets, volumes } = workload;
  const { name } = job;
  const labels = { 'app.kubernetes.io/name': 'wavemill', [LABEL]: name };
  const object = (apiVersion: string, kind: string, body: object, suffix = ''): Manifest => {
    return { apiVersion, kind, metadata: { name: name + suffix, namespace, labels }, ...body };
  };
  const variables = { ...env, ...job.hidden };
  const file = { [PIPELINE_KEY]: pipeline.text };
  const confidential = { ...variables, ...(pipeline.confidential && file) };
  const memory = job.gigabytes ? { memory: `${job.gigabytes}Gi` } : {};
  const claims = [...new Set(volumes.map(({ claim }) => claim))];

  const container = (command: string, words: Word[], resources: object) => ({
    name: command,
    image,
    command: ['wavemill'],
    args: [command, `${PIPELINE_FOLDER}/${PIPELINE_KEY}`, ...words].map(argument),
    env: [
      { name: 'WAVEMILL_TASKS', value: String(job.tasks) },
      ...Object.keys(variables).map((key) => ({ name: key, valueFrom: { secretKeyRef: { name, key } } })),
    ],
    envFrom: secrets.length > 0 ? secrets.map((name) => ({ secretRef: { name } })) : undefined,
    resources,
    volumeMounts: [
      { name: 'pipeline', mountPath: PIPELINE_FOLDER, readOnly: true },
      ...volumes.map(({ claim, path }) => ({ name: `claim-${claims.indexOf(claim)}`, mountPath: path })),
    ],
    terminationMessagePolicy: 'FallbackToLogsOnError',
  });
  const source = pipeline.confidential
    ? { secret: { secretName: name, items: [{ key: PIPELINE_KEY, path: PIPELINE_KEY }] } }
    : { configMap: { name } };
  const pod = (spec: object) => ({
    metadata: { labels },
    spec: {
      restartPolicy: 'Never',
      securityContext: user,
      ...spec,
      volumes: [
        { name: 'pipeline', ...source },
        ...claims.map((claimName, i) => ({ name: `claim-${i}`, persistentVolumeClaim: { claimName } })),
      ],
    },
  });
  // Preemption uses up no retry, and a wrong pipeline gets none.
  const podFailurePolicy = {
    rules: [
      { action: 'Ignore', onPodConditions: [{ type: 'DisruptionTarget', status: 'True' }] },
      { action: 'FailJob', onExitCodes: { operator: 'In', values: [USAGE_STATUS] } },
    ],
  };

  const limits = { cpu: String(job.cpus), ...memory, ...(job.gpus > 0 && { 'nvidia.com/gpu': String(job.gpus) }) };
  const tasks = {
    completionMode: 'Indexed',
    completions: job.tasks,
    parallelism: job.parallel ?? job.tasks,
    backoffLimitPerIndex: RETRIES,
    podFailurePolicy,
    template: pod({ automountServiceAccountToken: false, containers: [container('run', job.run, { limits })] }),
  };
  // A Job cannot depend on another, so this one waits by itself, with leave to read that one Job.
  const waiter = {
    name: 'wait',
    image,
    command: ['wavemill'],
    args: ['await-job', name],
    env: [{ name: 'NODE_EXTRA_CA_CERTS', value: `${ACCOUNT_FOLDER}/ca.crt` }],
    resources: { limits: { cpu: '500m', memory: '256Mi' } },
  };
  const finalize = {
    backoffLimit: 1,
    podFailurePolicy,
    template: pod({
      serviceAccountName: name,
      initContainers: [waiter],
      containers: [container('finalize', job.finalize, { limits: { cpu: '1', ...memory } })],
    }),
  };

  const rbac = 'rbac.authorization.k8s.io';
  return [
    object('v1', 'ServiceAccount', {}),
    object(`${rbac}/v1`, 'Role', {
      rules: [{ apiGroups: ['batch'], resources: ['jobs'], resourceNames: [name], verbs: ['get'] }],
    }),
    object(`${rbac}/v1`, 'RoleBinding', {
      roleRef: { apiGroup: rbac, kind: 'Role', name },
      subjects: [{ kind: 'ServiceAccount', name }],
    }),
    ...(Object.keys(confidential).length > 0 ? [object('v1', 'Secret', { stringData: confidential })] : []),
    ...(pipeline.confidential ? [] : [object('v1', 'ConfigMap', { data: file })]),
    object('batch/v1', 'Job', { spec: tasks }),
    object('batch/v1', 'Job', { spec: finalize }, '-finalize'),
  ];
}
