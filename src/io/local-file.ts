import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { codeOf, messageOf, Rejection, ShardError } from '../core/errors.js';
import { fstat, readAt, withInput } from './quick-fs.js';

/** Faults of the one file. Any other, as of a network disk that is away, may be gone when the run is repeated. */
const LASTING = /^(ENOENT|ENOTDIR|EISDIR|EACCES|EPERM|ELOOP|ENAMETOOLONG|ENXIO|ERR_INVALID_ARG_VALUE)$/;

/** Symbolic links stay as they are. */
export const absolute = (path: string): string => resolve(path.replace(/^~(?=\/|$)/, homedir));

export const tooLarge = (label: string, size: number, limit: number): Rejection =>
  new Rejection('too_large', `${label} has ${size} bytes, and the limit is ${limit}`);

/** A whole file in a buffer of its own, or the reason why there is none, such as "does not exist". */
export async function readWhole(path: string, limit: number): Promise<Uint8Array | string> {
  try {
    return await withInput(path, async (file) => {
      const stats = await fstat(file);
      if (!stats.isFile()) return 'is not a regular file';
      if (stats.size > limit) throw tooLarge(path, stats.size, limit);
      const bytes = Buffer.allocUnsafeSlow(stats.size);
      for (let at = 0; at < bytes.length; ) {
        const count = await readAt(file, bytes, at);
        if (count === 0) throw new Error('it shrank while it was read');
        at += count;
      }
      return bytes;
    });
  } catch (error) {
    if (error instanceof Rejection) throw error;
    const code = codeOf(error);
    if (!LASTING.test(code)) throw new ShardError(`${path} cannot be read: ${messageOf(error)}`);
    return code === 'ENOENT' || code === 'ENOTDIR' ? 'does not exist' : `cannot be read (${code})`;
  }
}
