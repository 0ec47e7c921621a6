import { randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import { parse, stringify } from 'yaml';
import { messageOf, RunError, UsageError } from '../core/errors.js';
import { isMap } from '../core/json.js';
import { hubToken } from '../io/hub/settings.js';
import { keepSecret } from '../io/redact.js';
import { shellLine } from '../io/shell.js';
import { hand, isUnprintable, type Job, type Submission } from './job.js';
import { LABEL, type Manifest, manifests, type Workload } from './manifests.js';

export interface KubernetesOptions {
  image: string;
  namespace?: string;
  /** `UID:GID`. */
  user?: string;
  /** The pipeline file's text, its stages once vars are filled, and the location of its output. */
  pipeline: { text: string; stages: unknown[]; output: string };
  /** Names of local variables, names of Secrets, and `CLAIM:/path`. */
  env: string[];
  secrets: string[];
  volumes: string[];
}

function volumeOf(given: string): Workload['volumes'][number] {
  const [, claim, path] = /^([a-z0-9.-]+):(\/[^:]+)$/.exec(given) ?? [];
  if (!claim || !path) throw new UsageError(`--volume ${given}: write it as CLAIM:/path, with a claim's name`);
  return { claim, path };
}

function userOf(given: string): Workload['user'] {
  const [, uid, gid] = /^(\d{1,9}):(\d{1,9})$/.exec(given) ?? [];
  if (!uid) throw new UsageError(`--user ${given}: write it as UID:GID, in numbers`);
  return { runAsUser: Number(uid), runAsGroup: Number(gid) };
}

function localVariable(name: string): [string, string] {
  if (!/^[a-z_]\w*$/i.test(name)) {
    throw new UsageError(
      `--env ${name.split('=')[0]}: give only a variable's name. Its value is taken from your shell`,
    );
  }
  const value = name === 'HF_TOKEN' ? hubToken() : process.env[name];
  if (value === undefined) throw new UsageError(`--env ${name}: no such variable is set here`);
  keepSecret(value);
  return [name, value];
}

/** Refuses what is sure to fail in a pod, or worse, to succeed and be lost with it. */
function checkPortable({ pipeline, env, secrets }: KubernetesOptions, volumes: Workload['volumes']): void {
  const { stages, output } = pipeline;
  const names = stages.flatMap((stage) => (isMap(stage) ? Object.keys(stage) : String(stage)));
  const local = names.find((name) => /^\.\.?\//.test(name));
  if (local) {
    throw new UsageError(`The stage ${local} will not be in the pods. Put it in the image, and give its absolute path`);
  }
  if (output.startsWith('hf://')) {
    if (env.includes('HF_TOKEN') || secrets.length > 0) return;
    throw new UsageError(`The pods need a token to write to ${output}: add --env HF_TOKEN, or --secret NAME`);
  }
  if (!volumes.some(({ path }) => posix.join(output, '/').startsWith(posix.join(path, '/')))) {
    throw new UsageError(
      `The output ${output} would be lost with the pods. Write to hf://datasets/owner/name, or to an absolute path ` +
        'below a --volume CLAIM:/path that all of them can write to',
    );
  }
}

/** Looks at the values too, because YAML can fold or escape a secret out of recognition. */
function isConfidential(text: string): boolean {
  const inside = (value: unknown): boolean =>
    typeof value === 'object' ? Object.values(value ?? {}).some(inside) : isUnprintable(String(value));
  return isUnprintable(text) || inside(parse(text));
}

/** kubectl reads YAML 1.1, in which `no` and `1e3` need quotes. */
const documents = (objects: Manifest[]) =>
  objects
    .map((object) => stringify(object, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false }))
    .join('---\n');

/** An Indexed Job and a Job that finalizes it. A Job cannot be run twice, so each submission has a name of its own. */
export function kubernetesSubmission(job: Job, options: KubernetesOptions): Submission {
  const { image, namespace, secrets } = options;
  const volumes = options.volumes.map(volumeOf);
  const user = options.user === undefined ? undefined : userOf(options.user);
  const env = Object.fromEntries(options.env.map(localVariable));
  checkPortable(options, volumes);
  const text = options.pipeline.text.replaceAll('\r\n', '\n');
  const name = `${job.name}-${randomBytes(3).toString('hex')}`;
  const pipeline = { text, confidential: isConfidential(text) };
  const objects = manifests({ ...job, name }, { image, namespace, user, pipeline, env, secrets, volumes });
  const secret = objects.find(({ kind }) => kind === 'Secret');
  const kubectl = shellLine(['kubectl', ...(namespace ? ['-n', namespace] : [])]);
  const remove = `${kubectl} delete job,configmap,secret,rolebinding,role,serviceaccount -l ${LABEL}=${name}`;

  return {
    preview:
      (secret ? `# Not shown: the Secret ${name}, with ${Object.keys(secret.stringData!).join(', ')}\n` : '') +
      documents(objects.filter((object) => object !== secret)).trimEnd(),

    async submit() {
      // `apply` would copy the Secret into an annotation. The trial keeps a refusal from leaving half a submission.
      const create = (...flags: string[]) => hand('kubectl', ['create', ...flags, '-f', '-'], documents(objects));
      create('--dry-run=server');
      try {
        create();
      } catch (error) {
        throw new RunError(`${messageOf(error)}\nRemove what was created: ${remove}`);
      }
      return (
        `Created the Job ${name}, and ${name}-finalize, which waits for it\n` +
        `Watch:  ${kubectl} get jobs,pods -l ${LABEL}=${name}\n` +
        `Result: ${kubectl} logs job/${name}-finalize\nRemove: ${remove}`
      );
    },
  };
}
