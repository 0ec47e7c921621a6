import { randomUUID } from 'node:crypto';
import { link, mkdir, open, readdir, readFile, rm, rmdir } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import pLimit from 'p-limit';
import type { Context } from '../../core/context.js';
import { codeOf, messageOf, RunError } from '../../core/errors.js';
import { Conflict, type Staged, type Store } from '../../core/store.js';
import { rename, writeFlushed } from '../quick-fs.js';
import { flatten, outputKind, unflatten } from './flat-paths.js';
import { type Lock, tryLock } from './lock.js';

/** Hidden, so that no loader takes a half-written file for data. */
const WORK = '.wavemill-work';

interface StagedFile extends Staged {
  temporary: string;
}

function orIfAbsent<T>(fallback: T): (error: unknown) => T {
  return (error) => {
    if (codeOf(error) !== 'ENOENT') throw error;
    return fallback;
  };
}

/** Makes renames in a folder survive a power cut. Windows can neither do that nor needs it. */
async function syncFolder(path: string): Promise<void> {
  if (process.platform === 'win32') return;
  const folder = await open(path, 'r');
  await folder.sync().finally(() => folder.close());
}

const createOnly: typeof rename = (from, to) =>
  link(from, to).catch((error) => {
    throw codeOf(error) === 'EEXIST' ? new Conflict(`Another task has written ${to}`) : error;
  });

/**
 * A store in a local folder. A file is written aside and flushed, then renamed into place. `kind` is for a new output;
 * one that exists keeps its own.
 */
export function folderStore(root: string, context: Context, kind: 'flat' | 'nested' = 'nested'): Store {
  const flat = (outputKind(root) ?? kind) === 'flat';
  function placeOf(path: string): string {
    // Some paths come from the output's own records, which anyone may have written.
    if (path.split(/[/\\]/).includes('..'))
      throw new RunError(`${root} is damaged: it lists ${path}, which lies outside it`);
    return join(root, flat ? flatten(path) : path);
  }
  const locks = join(root, WORK, 'locks');
  let staging = join(root, WORK, 'staging');
  let shared = false;
  let lock: Lock | undefined;

  async function explained<T>(verb: 'read' | 'write to', work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof RunError || context.signal.aborted) throw error;
      const code = codeOf(error);
      const cause =
        code === 'ENOSPC' || code === 'EDQUOT'
          ? 'the disk is full. Free some space and run the same command again'
          : code === 'ENOTDIR'
            ? 'it is a file, or lies below one. Choose a folder'
            : messageOf(error);
      throw new RunError(`Cannot ${verb} ${root}: ${cause}`);
    }
  }

  async function list(folder: string): Promise<string[]> {
    const entries = await readdir(join(root, folder), { withFileTypes: true }).catch(orIfAbsent([]));
    const found = entries.map((entry) => {
      const path = posix.join(folder, entry.name);
      return path === WORK ? [] : entry.isDirectory() ? list(path) : [path];
    });
    return (await Promise.all(found)).flat();
  }

  async function listFlat(folder: string): Promise<string[]> {
    if (!/^wavemill(\/|$)/.test(folder)) return (await list(folder)).map(unflatten);
    const names = await readdir(root).catch(orIfAbsent([]));
    return names.map(unflatten).filter((path) => path.startsWith(`${folder}/`));
  }

  async function reveal(files: StagedFile[], move = rename): Promise<void> {
    const folders = [...new Set(files.map(({ path }) => dirname(placeOf(path))))];
    for (const folder of folders) await mkdir(folder, { recursive: true });
    for (const { temporary, path } of files) await move(temporary, placeOf(path));
    await pLimit(16).map(folders, syncFolder);
  }

  return {
    location: root,
    list: (folder) => explained('read', () => (flat ? listFlat(folder) : list(folder))),
    read: (path) => explained('read', () => readFile(placeOf(path)).catch(orIfAbsent(undefined))),

    acquire: (task) =>
      explained('write to', async () => {
        lock = await tryLock(locks, context.signal, task);
        if (!lock) throw new RunError(`Another wavemill process is writing to ${root}. Let it finish, or stop it`);
        shared = task !== undefined;
        if (task) staging = join(staging, `${task.index}-${task.count}`);
        await rm(staging, { recursive: true, force: true });
        await mkdir(staging, { recursive: true });
      }),

    stage: (path, content) =>
      explained('write to', async (): Promise<StagedFile> => {
        const temporary = join(staging, randomUUID());
        await writeFlushed(temporary, content);
        return { path, temporary };
      }),

    commit: ({ add, remove, first }) =>
      explained('write to', async () => {
        if (!(await lock?.held())) throw new RunError(`Another wavemill process has taken over ${root}`);
        for (const path of remove) await rm(placeOf(path), { force: true });
        // The last file vouches for the others, so they have to be on the disk before it is.
        await reveal(add.slice(0, -1) as StagedFile[]);
        await reveal(add.slice(-1) as StagedFile[], first && shared ? createOnly : rename);
      }),

    async release() {
      if (await lock?.held()) await rm(staging, { recursive: true, force: true });
      await lock?.release();
      lock = undefined;
      if (shared) return;
      // These stay if another process has a claim in them.
      for (const folder of [locks, join(root, WORK)]) await rmdir(folder).catch(() => {});
    },
  };
}
