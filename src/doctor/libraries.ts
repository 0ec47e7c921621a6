// Shared libraries on Linux.
import { dirname } from 'node:path';
import { escapePath, glob } from 'tinyglobby';
import { messageOf } from '../core/errors.js';
import { outputOf } from './finding.js';

/** Whether the dynamic loader finds a library by its name. */
export function isLoadable(name: string): boolean {
  try {
    process.dlopen({ exports: {} }, name);
  } catch (error) {
    // One that is found is refused too, for not being a Node addon.
    return !messageOf(error).includes('cannot open shared object file');
  }
  return true;
}

/** The libraries that `file` is linked to and the loader does not find. */
export async function unresolved(file: string): Promise<string[]> {
  const listing = await outputOf('ldd', file).catch(() => '');
  return [...listing.matchAll(/(\S+) => not found/g)].map(([, name]) => name!);
}

/** Looks for NVIDIA's libraries where the toolkit, conda and PyTorch's wheels put them. Gives each one's folder. */
export async function locate(names: string[]): Promise<Map<string, string>> {
  const prefixes = [process.env.VIRTUAL_ENV, process.env.CONDA_PREFIX, process.env.CUDA_HOME].flatMap((prefix) =>
    prefix ? escapePath(prefix) : [],
  );
  const folders = [...prefixes, '/usr/local/cuda*'].flatMap((prefix) =>
    ['lib', 'lib64', 'lib/python*/site-packages/nvidia/*/lib'].map((below) => `${prefix}/${below}`),
  );
  const found = new Map<string, string>();
  for (const folder of folders) {
    for (const name of names.filter((name) => !found.has(name))) {
      const [path] = await glob(`${folder}/${name}`, { cwd: '/', absolute: true });
      if (path) found.set(name, dirname(path));
    }
  }
  return found;
}
