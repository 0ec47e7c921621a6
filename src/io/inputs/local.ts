import { existsSync, type Stats } from 'node:fs';
import { type FileHandle, open, readdir, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, sep } from 'node:path';
import { glob } from 'tinyglobby';
import { messageOf, RunError, ShardError } from '../../core/errors.js';
import { absolute } from '../local-file.js';
import { changed, checkCount, checkRange, type Found, type InputFile } from './input-file.js';
import { expandBraces, holding, isGlob, plainGlob } from './patterns.js';

const CHUNK = 256 * 1024;
/** One read takes less than 2 GiB. */
const LONGEST_READ = 2 ** 30;

const versionOf = (stats: Stats) => String(Math.trunc(stats.mtimeMs));

function localFile(path: string, listed: Stats): Omit<InputFile, 'name'> {
  const { size } = listed;
  const version = versionOf(listed);
  const unreadable = (error: unknown): never => {
    throw new ShardError(`${path} cannot be read: ${messageOf(error)}`);
  };

  /** Checks after reading, so that no byte of a file that was rewritten meanwhile gets out. */
  async function read(handle: FileHandle, start: number, end: number): Promise<Uint8Array> {
    const bytes = Buffer.allocUnsafeSlow(end - start);
    for (let at = 0; at < bytes.length; ) {
      const length = Math.min(LONGEST_READ, bytes.length - at);
      const { bytesRead } = await handle.read(bytes, at, length, start + at).catch(unreadable);
      if (bytesRead === 0) throw changed(path);
      at += bytesRead;
    }
    const now = await handle.stat().catch(unreadable);
    if (now.size !== size || versionOf(now) !== version) throw changed(path);
    return bytes;
  }

  return {
    place: path,
    size,
    version,
    async *stream(offset, signal) {
      checkRange(path, offset, offset, size);
      const handle = await open(path).catch(unreadable);
      try {
        let at = offset;
        do {
          signal.throwIfAborted();
          const bytes = await read(handle, at, Math.min(size, at + CHUNK));
          at += bytes.length;
          if (bytes.length > 0) yield bytes;
        } while (at < size);
      } finally {
        await handle.close();
      }
    },
    async range(start, end, signal) {
      signal.throwIfAborted();
      checkRange(path, start, end, size);
      const handle = await open(path).catch(unreadable);
      return read(handle, start, end).finally(() => handle.close());
    },
  };
}

/** The paths that a pattern without braces names. What exists under its literal name is never taken for a glob. */
async function matches(pattern: string): Promise<string[]> {
  if (existsSync(pattern)) return [pattern];
  let folder = dirname(pattern);
  while (!existsSync(folder) && folder !== dirname(folder)) folder = dirname(folder);
  const rest = pattern.slice(folder.length).split(sep).filter(Boolean).join('/');
  const found = isGlob(rest) ? await glob(plainGlob(rest), { cwd: folder, expandDirectories: false }) : [];
  if (found.length > 0) return found.sort().map((path) => join(folder, path));
  const why = await readdir(folder).then((names) => holding(folder, names), messageOf);
  throw new RunError(`${pattern}: ${isGlob(rest) ? 'no file matches' : 'no such file'}; ${why}`);
}

async function openLocal(path: string): Promise<Omit<InputFile, 'name'>> {
  const stats = await stat(path).catch((error) => {
    throw new RunError(`${path} cannot be read: ${messageOf(error)}`);
  });
  if (stats.isDirectory())
    throw new RunError(
      `${path} is a folder. Name the files in it, as in ${join(path, '*.tar')} or *.csv. Loose recordings need the source \`folder\``,
    );
  if (!stats.isFile()) throw new RunError(`${path} is not a regular file, so a run could not be resumed from it`);
  return localFile(path, stats);
}

/** The files on disk that a location names. */
export async function findLocal(location: string): Promise<Found[]> {
  const realFolders = new Map<string, string>();
  const found: Found[] = [];
  for (const pattern of existsSync(absolute(location)) ? [location] : expandBraces(location, location)) {
    for (const path of await matches(absolute(pattern))) {
      const folder = realFolders.get(dirname(path)) ?? (await realpath(dirname(path)));
      realFolders.set(dirname(path), folder);
      found.push({ key: join(folder, basename(path)), segments: path.split(sep), open: () => openLocal(path) });
    }
    checkCount(found.length, location);
  }
  return found;
}
