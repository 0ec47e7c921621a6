// Some trainers erase every folder of a dataset that they do not know. An output for one of those keeps the files of
// `wavemill/` hidden at its root: `wavemill/records/a.json` is `.wavemill+records+a.json`.
import { existsSync } from 'node:fs';
import { join } from 'node:path';

const RUN = 'wavemill/run.json';

export const flatten = (path: string): string =>
  path.startsWith('wavemill/') ? `.${path.replaceAll('/', '+')}` : path;

export const unflatten = (path: string): string =>
  path.startsWith('.wavemill+') ? path.slice(1).replaceAll('+', '/') : path;

/** How the output in a folder keeps its records. Undefined if it holds no output. */
export function outputKind(root: string): 'flat' | 'nested' | undefined {
  if (existsSync(join(root, RUN))) return 'nested';
  return existsSync(join(root, flatten(RUN))) ? 'flat' : undefined;
}
