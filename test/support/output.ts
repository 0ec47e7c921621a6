import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tableFromIPC } from 'apache-arrow';
import { readParquet } from 'parquet-wasm';
import { globSync } from 'tinyglobby';

export type Files = Map<string, Uint8Array>;
// biome-ignore lint/suspicious/noExplicitAny: rows have whatever columns the test's pipeline made
export type OutputRow = Record<string, any>;

export function filesIn(folder: string): Files {
  return new Map(globSync('**', { cwd: folder, dot: true }).map((path) => [path, readFileSync(join(folder, path))]));
}

const plain = (value: unknown): unknown =>
  typeof value === 'object' && value !== null ? Array.from(value as Iterable<unknown>, plain) : value;

const below = (files: Files, folder: string) =>
  [...files]
    .filter(([path]) => path.startsWith(`${folder}/`) && path.includes('part-'))
    .sort(([a], [b]) => (a < b ? -1 : 1));

/** The rows of a split as a loader finds them: from every data file, whatever the records say. */
export function rowsOf(files: Files, split = 'train'): OutputRow[] {
  return below(files, split).flatMap(([path, bytes]) => {
    const table = tableFromIPC(path.endsWith('.parquet') ? readParquet(bytes).intoIPCStream() : bytes);
    return [...table].map((row) => Object.fromEntries([...row].map(([name, value]) => [name, plain(value)])));
  });
}

export function rejectsOf(files: Files): OutputRow[] {
  return below(files, 'rejects').flatMap(([, bytes]) =>
    Buffer.from(bytes)
      .toString()
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line)),
  );
}

/** Writes files below a folder, and returns the folder. */
export function writeFiles(folder: string, files: Iterable<[string, Uint8Array | string]>): string {
  for (const [path, bytes] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), bytes);
  }
  return folder;
}
