import { createHash } from 'node:crypto';
import { unzipSync } from 'fflate';
import { SUM_STAGE } from './corpus.js';
import { repoPath } from './files.js';
import type { Files, OutputRow } from './output.js';

/** What follows `decode` for the EMOVA and IndexTTS2 sinks, in place of their models. */
export const standIns = (delayMs = 0): object[] => [
  { [SUM_STAGE]: { delayMs } },
  { [repoPath('dist/test/support/stages/features.js')]: {} },
];

export const jsonLines = (files: Files, path: string): OutputRow[] =>
  String(files.get(path))
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));

export const cachePath = (audio: string): string =>
  createHash('sha1')
    .update(audio)
    .digest('hex')
    .replace(/^(..)(..).*/, '$1/$2/$&.pt');

/** The tokens of each file in an EMOVA cache. */
export function tokensIn(files: Files): Record<string, number[]> {
  const tokens = (bytes: Uint8Array) => new BigInt64Array(new Uint8Array(unzipSync(bytes)['archive/data/0']!).buffer);
  const tensors = [...files].filter(([path]) => path.endsWith('.pt'));
  return Object.fromEntries(tensors.map(([path, bytes]) => [path, Array.from(tokens(bytes), Number)]));
}
