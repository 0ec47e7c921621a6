import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, OptionError, RunError } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { absolute, readWhole } from '../../io/local-file.js';
import { outputKind } from '../../io/stores/flat-paths.js';
import { isUrl } from '../common/audio-names.js';
import { decodeText } from '../common/metadata.js';

export interface Listing {
  /** Below the root: empty, or with a slash at its end. */
  folder: string;
  /** Sorted. */
  files: string[];
}

const HIDDEN = /^(\.|(__MACOSX|@eaDir|lost\+found|\$RECYCLE\.BIN|System Volume Information)$)/;

/** The absolute path of a folder that the option `name` gives. */
export async function folderAt(location: string, name: string): Promise<string> {
  if (isUrl(location)) {
    throw new OptionError('takes a folder on disk. For files on a server, list them in a `manifest`', [name]);
  }
  const path = absolute(location);
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isDirectory())
    throw new RunError(
      `${path} ${stats ? 'is not a folder' : 'does not exist'}. Check \`${name}\`; a relative path starts at the current folder`,
    );
  return path;
}

/** Each folder's files before its subfolders, all by name. Follows links, except back up, and leaves out outputs. */
export async function* walk(root: string, folder = '', above: string[] = []): AsyncGenerator<Listing> {
  const path = join(root, folder);
  const [real, entries] = await Promise.all([realpath(path), readdir(path, { withFileTypes: true })]).catch((error) => {
    throw new RunError(`${path} cannot be listed: ${messageOf(error)}`);
  });
  if (above.includes(real)) return;
  const files: string[] = [];
  const folders: string[] = [];
  for (const entry of entries) {
    if (HIDDEN.test(entry.name)) continue;
    const target = entry.isSymbolicLink() ? await stat(join(path, entry.name)).catch(() => entry) : entry;
    (target.isDirectory() ? folders : files).push(entry.name);
  }
  if (folder !== '' && entries.some(({ name }) => /^\.?wavemill/.test(name)) && outputKind(path)) return;
  yield { folder, files: files.sort() };
  for (const name of folders.sort()) yield* walk(root, `${folder}${name}/`, [...above, real]);
}

/** The lines of a list that comes with a corpus. */
export async function linesIn(path: string): Promise<string[]> {
  try {
    const bytes = await readWhole(path, LIMITS.listBytes);
    if (typeof bytes === 'string') throw new Error(`${path} ${bytes}`);
    return decodeText(bytes, path).split(/\r\n?|\n/);
  } catch (error) {
    throw new RunError(messageOf(error));
  }
}
