import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { z } from 'zod';
import type { Context } from '../../core/context.js';
import { RunError } from '../../core/errors.js';
import { type Change, Conflict, type Staged, type Store } from '../../core/store.js';
import { retrying, Transient } from '../http/retry.js';
import { bytesOf, Refused, send } from '../http/send.js';
import { COMMIT, HubRepo, isMissing, REPO_ID } from '../hub/repo.js';
import { upload } from '../hub/upload.js';

export const repoId = z.string().regex(REPO_ID, 'not a Hub repository name of the form owner/name');

/** The repository that `hf://datasets/owner/name` stands for, or undefined for any other text. */
export const repoOf = (location: string): string | undefined =>
  repoId.safeParse(/^hf:\/\/datasets\/(.*?)\/?$/.exec(location)?.[1]).data;

/** The Hub has been seen to allow 128 commits an hour, advises under 100 files a commit, and takes 10,000 a folder. */
const QUOTA = { commitsPerHour: 90, filesPerCommit: 90, filesPerFolder: 10_000 };
/** Enough tries to outlast an hourly quota whose 429 names too short a wait, or none. */
const QUOTA_TRIES = 300;

interface Uploaded extends Staged {
  line: string;
  text?: string;
}

const hasStatus = (error: unknown, status: number): error is Refused =>
  error instanceof Refused && error.answer.status === status;

class HubStore implements Store {
  readonly location: string;
  readonly quota = QUOTA;
  /** The commit that is read and built upon. Undefined inside the promise while there is no repository. */
  private pinned?: Promise<string | undefined>;
  /** What is known of that commit without asking: all its paths once they are listed, and the texts that we wrote. */
  private known: { paths?: Set<string>; texts: Map<string, string> } = { texts: new Map() };

  constructor(
    private readonly repo: HubRepo,
    private readonly isPrivate: boolean,
    private readonly context: Context,
  ) {
    this.location = repo.label;
  }

  async acquire(): Promise<void> {
    const { repo } = this;
    if (!repo.token) {
      throw new RunError(
        `Writing to ${this.location} needs a token with write access: set HF_TOKEN or run \`hf auth login\`.`,
      );
    }
    if (!(await this.head()) && (await this.create())) return;
    // The repository was just seen, so a 404 comes from a mirror without this route. The first commit will tell.
    await repo.request(repo.api('auth-check/write')).catch((error) => isMissing(error) || Promise.reject(error));
  }

  async list(folder: string): Promise<string[]> {
    const pinned = this.head();
    const head = await pinned;
    const listing = head ? await this.repo.list(head, folder, true) : undefined;
    const paths = (listing?.files ?? []).map(({ path }) => path);
    if (folder === '' && pinned === this.pinned) this.known.paths = new Set(paths);
    return paths.filter((path) => path !== '.gitattributes').sort();
  }

  async read(path: string): Promise<Uint8Array | undefined> {
    const head = await this.head();
    const { paths, texts } = this.known;
    if (!head || paths?.has(path) === false) return undefined;
    const text = texts.get(path);
    if (text !== undefined) return Buffer.from(text);
    return buffer(this.repo.file(head, { path }).read(0, undefined, this.context.signal)).catch((error) => {
      if (isMissing(error)) return undefined;
      throw error;
    });
  }

  async stage(path: string, content: Parameters<Store['stage']>[1]): Promise<Uploaded> {
    const bytes = content instanceof Uint8Array ? content : await buffer(Readable.from(content));
    return {
      path,
      line: await upload(this.repo, path, bytes),
      text: typeof content === 'string' ? content : undefined,
    };
  }

  async commit({ add, remove, message }: Change): Promise<void> {
    // The parent makes a commit safe to send twice: if the first one landed, the Hub refuses the second.
    const parentCommit = await this.head();
    if (!parentCommit) throw new RunError(`${this.location} no longer exists`);
    const lines = [
      JSON.stringify({ key: 'header', value: { summary: message, parentCommit } }),
      ...(add as Uploaded[]).map(({ line }) => line),
      ...remove.map((path) => JSON.stringify({ key: 'deletedFile', value: { path } })),
    ];
    const call = this.repo.api('commit/main', {
      method: 'POST',
      headers: { 'content-type': 'application/x-ndjson' },
      body: Buffer.from(lines.join('\n')),
      ownQuota: true,
      tries: { throttled: QUOTA_TRIES },
    });

    await retrying(call, async () => {
      try {
        const commit = /"commitOid"\s*:\s*"(\w+)"/.exec((await bytesOf(await send(call))).toString())?.[1] ?? '';
        if (!COMMIT.test(commit)) throw new Transient('server', 'the answer names no commit');
        this.pinned = Promise.resolve(commit);
        const { paths, texts } = this.known;
        for (const path of remove) {
          paths?.delete(path);
          texts.delete(path);
        }
        for (const { path, text } of add as Uploaded[]) {
          paths?.add(path);
          if (text === undefined) texts.delete(path);
          else texts.set(path, text);
        }
      } catch (error) {
        // 409 means that another commit is under way.
        const raced = hasStatus(error, 412) || hasStatus(error, 409);
        const unsure = error instanceof Transient && error.kind !== 'throttled';
        if ((raced || unsure) && (await this.pin()) !== parentCommit) {
          throw new Conflict(`${this.location} changed while a commit was being made`);
        }
        throw raced ? new Transient('server', 'the Hub is busy with another commit') : error;
      }
    });
  }

  async release(): Promise<void> {
    // The Hub has no locks to give back. Parent commits keep writers apart.
  }

  private head(): Promise<string | undefined> {
    return this.pinned ?? this.pin();
  }

  private pin(): Promise<string | undefined> {
    this.known = { texts: new Map() };
    this.pinned = this.repo.head('main').then(
      ({ commit }) => commit,
      (error) => {
        if (isMissing(error)) return undefined;
        this.pinned = undefined;
        throw error;
      },
    );
    return this.pinned;
  }

  /** Says whether it was we who created the repository, which shows that the token may write. */
  private async create(): Promise<boolean> {
    const { createRepo } = await import('@huggingface/hub');
    const { repo } = this;
    let created = false;
    await retrying(repo.call(repo.address), async () => {
      try {
        // Our fetch adds the token. The client would refuse one that does not start with `hf_`.
        await createRepo({ ...repo.client, accessToken: '', private: this.isPrivate });
        created = true;
        this.context.log(`created the ${this.isPrivate ? 'private' : 'public'} dataset ${repo.address}`);
      } catch (error) {
        // 409: someone was quicker, or an earlier try of ours landed, or the account is busy creating another.
        if (!hasStatus(error, 409)) throw error;
        if (!/in progress/i.test(error.answer.message) && !(await this.pin())) {
          throw new RunError(
            `${this.location} exists, but the token cannot see it. Use a token with write access to it.`,
          );
        }
      }
      if (!(await this.pin())) throw new Transient('server', 'the repository is not there yet');
    });
    return created;
  }
}

/** A dataset repository on the Hub as the place of an output. Nothing touches the local disk. */
export function hubStore(options: { repo: string; private: boolean }, context: Context): Store {
  return new HubStore(new HubRepo('dataset', options.repo, context), options.private, context);
}
