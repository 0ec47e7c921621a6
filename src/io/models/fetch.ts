import { createHash } from 'node:crypto';
import { createReadStream, existsSync, statSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { join, posix } from 'node:path';
import type { Context } from '../../core/context.js';
import { messageOf, RunError } from '../../core/errors.js';
import type { Call } from '../http/send.js';
import { COMMIT, type HubFile, HubRepo, REPO_ID } from '../hub/repo.js';
import { hubOffline } from '../hub/settings.js';
import { absolute } from '../local-file.js';
import { redact } from '../redact.js';
import { ModelCache } from './cache.js';

/** The model is not in the cache and could not be downloaded. */
export class ModelUnavailable extends RunError {}

export interface Model {
  /** Where each of the files asked for is on disk. */
  paths: Record<string, string>;
  /** Depends on the files' names and content only. */
  checksum: string;
  /** The commit, for a model from the Hub. */
  revision?: string;
  /** For the dataset card. */
  provenance: Record<string, string>;
}

/** Asking the Hub for the newest commit must not hold up a start for long, least of all with a copy at hand. */
const WITH_COPY: Partial<Call> = {
  stallSeconds: 3,
  ownQuota: true,
  tries: { network: 1, stalled: 1, server: 1, expired: 1, throttled: 1 },
};
const WITHOUT_COPY: Partial<Call> = { stallSeconds: 5, tries: { network: 5, stalled: 2, server: 5, expired: 2 } };

async function sha256(path: string, signal: AbortSignal): Promise<string> {
  // The cache names a large file by its SHA-256, which spares reading it.
  const named = /[/\\]models--[^/\\]+[/\\]blobs[/\\]([\da-f]{64})$/.exec(await realpath(path))?.[1];
  if (named) return named;
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path, { signal, highWaterMark: 2 ** 20 })) hash.update(chunk);
  return hash.digest('hex');
}

async function describe(
  folder: string,
  files: string[],
  signal: AbortSignal,
): Promise<Pick<Model, 'paths' | 'checksum'>> {
  const checksum = createHash('sha256');
  for (const file of [...new Set(files)].sort()) {
    const path = join(folder, file);
    if (!existsSync(path)) throw new RunError(`${folder} has no ${file}. The model needs ${files.join(', ')}.`);
    const digest = await sha256(path, signal).catch((error) => {
      signal.throwIfAborted();
      throw new RunError(`${path} cannot be read: ${messageOf(error)}`);
    });
    checksum.update(`${digest}  ${file}\n`);
  }
  const paths = Object.fromEntries(files.map((file) => [file, join(folder, file)]));
  return { paths, checksum: checksum.digest('hex') };
}

/** Brings the files into the cache, if they are not there, and returns their commit. */
async function ensureCached(cache: ModelCache, name: string, revision: string, files: string[], context: Context) {
  const known = await cache.commitOf(revision);
  const copy = known && files.every((file) => cache.has(known, file)) ? known : undefined;
  if (copy && (COMMIT.test(revision) || hubOffline())) return copy;
  if (hubOffline()) throw new RunError(`it is not in ${cache.folder}, and HF_HUB_OFFLINE is set.`);

  const repo = new HubRepo('model', name, context);
  try {
    const { commit } = await repo.head(revision, copy ? WITH_COPY : WITHOUT_COPY);
    for (const path of files.filter((file) => !cache.has(commit, file))) {
      const file = await lookUp(repo, commit, path);
      await cache.add(commit, file, () => repo.file(commit, file).read(0, undefined, context.signal));
    }
    await cache.remember(revision, commit);
    return commit;
  } catch (error) {
    if (!copy || context.signal.aborted) throw error;
    context.log(`using the cached copy of ${name}, which could not be checked for updates`);
    return copy;
  }
}

async function lookUp(repo: HubRepo, commit: string, path: string): Promise<HubFile> {
  const listing = await repo.list(commit, posix.dirname(path).replace(/^\.$/, ''), false);
  const file = listing?.files.find((entry) => entry.path === path);
  if (!file) throw new RunError(`it has no ${path}.`);
  return file;
}

/** Finds `files` in a local folder, or fetches them from the Hub's `owner/name[@revision]` into the Hub cache. */
export async function fetchModel(nameOrFolder: string, files: string[], context: Context): Promise<Model> {
  const folder = absolute(nameOrFolder);

  if (existsSync(folder)) {
    if (statSync(folder).isDirectory())
      return { ...(await describe(folder, files, context.signal)), provenance: { model: nameOrFolder } };
    throw new RunError(`${nameOrFolder} is a file. Name the folder that holds ${files.join(', ')}.`);
  }
  const [, name = '', revision = 'main'] = /^([^@]*)(?:@(\w[^\s\\]*))?$/.exec(nameOrFolder) ?? [];
  if (!REPO_ID.test(name) || revision.includes('..')) {
    throw new RunError(redact(`${nameOrFolder} is neither a folder nor a Hub name of the form owner/name[@revision]`));
  }

  const cache = new ModelCache(name, context);
  const commit = await ensureCached(cache, name, revision, files, context).catch((error) => {
    context.signal.throwIfAborted();
    const why = messageOf(error).replace(`${name}: `, '');
    throw new ModelUnavailable(redact(`${nameOrFolder} is no local folder and could not be downloaded: ${why}`));
  });
  const found = await describe(cache.path(commit, ''), files, context.signal);
  return { ...found, revision: commit, provenance: { model: name, revision: commit } };
}
