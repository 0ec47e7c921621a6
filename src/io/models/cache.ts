import { createHash, randomBytes } from 'node:crypto';
import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../../core/context.js';
import { Unavailable } from '../http/retry.js';
import { COMMIT, type HubFile } from '../hub/repo.js';
import { hubCache } from '../hub/settings.js';
import { tryLock } from '../stores/lock.js';

const PARTIAL = '.wavemill.incomplete';
const PROGRESS_MS = 5000;
const LARGE_FILE = 10e6;

const megabytes = (bytes: number) => `${Math.round(bytes / 1e6)} MB`;

/** Makes `path` appear whole or not at all. */
async function publish(path: string, write: (temporary: string) => Promise<void>): Promise<void> {
  const temporary = `${path}.${randomBytes(4).toString('hex')}${PARTIAL}`;
  await mkdir(dirname(path), { recursive: true });
  try {
    await write(temporary);
    await rename(temporary, path);
  } finally {
    await rm(temporary, { force: true });
  }
}

/** One model's folder in the cache that Python's huggingface_hub uses: `blobs`, `snapshots` and `refs`. */
export class ModelCache {
  readonly folder: string;
  private readonly locks: string;

  constructor(
    private readonly name: string,
    private readonly context: Context,
  ) {
    const entry = `models--${name.replace('/', '--')}`;
    this.folder = join(hubCache(), entry);
    this.locks = join(hubCache(), '.locks', entry);
  }

  path(commit: string, file: string): string {
    return join(this.folder, 'snapshots', commit, file);
  }

  has(commit: string, file: string): boolean {
    return existsSync(this.path(commit, file));
  }

  /** The commit that a revision stood for when it was last fetched. */
  async commitOf(revision: string): Promise<string | undefined> {
    if (COMMIT.test(revision)) return revision;
    const commit = (await readFile(join(this.folder, 'refs', revision), 'utf8').catch(() => '')).trim();
    return COMMIT.test(commit) ? commit : undefined;
  }

  async remember(revision: string, commit: string): Promise<void> {
    if ((await this.commitOf(revision)) === commit) return;
    await publish(join(this.folder, 'refs', revision), (path) => writeFile(path, commit));
  }

  /** Adds a file to a snapshot. Of several processes that want it, one downloads it and the others wait. */
  async add(commit: string, file: HubFile, download: () => AsyncIterable<Uint8Array>): Promise<void> {
    const { signal } = this.context;
    if (!/^([\da-f]{40}|[\da-f]{64})$/.test(file.oid)) {
      throw new Unavailable(`${this.name}: the Hub gives no checksum for ${file.path}`);
    }
    const blob = join(this.folder, 'blobs', file.oid);
    for (let turn = 0; !existsSync(blob); turn++) {
      const lock = await tryLock(join(this.locks, `${file.oid}.wavemill`), signal);
      if (lock) {
        await this.fetch(blob, file, download).finally(lock.release);
      } else {
        if (turn === 0) this.context.log(`waiting for another process to download ${this.name}/${file.path}`);
        await sleep(100 + Math.random() * 200, undefined, { signal });
      }
    }
    const link = this.path(commit, file.path);
    await publish(link, (path) => symlink(relative(dirname(link), blob), path));
  }

  private async fetch(blob: string, file: HubFile, download: () => AsyncIterable<Uint8Array>): Promise<void> {
    if (existsSync(blob)) return;
    // We hold the lock, so these were left by processes that were killed.
    for (const name of await readdir(dirname(blob)).catch(() => [])) {
      if (name.startsWith(file.oid) && name.endsWith(PARTIAL)) await rm(join(dirname(blob), name), { force: true });
    }
    await publish(blob, (path) => pipeline(this.checked(file, download()), createWriteStream(path, { flush: true })));
  }

  private async *checked({ path, size, oid }: HubFile, chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    const label = `${this.name}/${path}`;
    const hash = oid.length === 64 ? createHash('sha256') : createHash('sha1').update(`blob ${size}\0`);
    if (size >= LARGE_FILE) this.context.log(`downloading ${label} (${megabytes(size)}) to ${dirname(this.folder)}`);
    let done = 0;
    let told = performance.now();
    for await (const chunk of chunks) {
      hash.update(chunk);
      done += chunk.length;
      if (performance.now() - told >= PROGRESS_MS) {
        told = performance.now();
        this.context.log(`downloading ${label}: ${megabytes(done)} of ${megabytes(size)}`);
      }
      yield chunk;
    }
    if (hash.digest('hex') !== oid) {
      throw new Unavailable(`${label}: the download does not match its checksum and was discarded. Try again.`);
    }
  }
}
