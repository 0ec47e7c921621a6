import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Entry, Shard, SourceSpec } from '../../src/core/source.js';
import { testContext } from '../support/context.js';
import { tempFolder } from '../support/files.js';
import { collect, never } from './support.js';

export type Tree = Record<string, string | Uint8Array>;

export function tree(files: Tree, root = tempFolder()): string {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  return root;
}

/** Stand-ins for audio files, which hold their own names. */
export const labelled = (...names: string[]): Tree => Object.fromEntries(names.map((name) => [name, name]));

export interface Read {
  shards: Shard[];
  entries: Entry[];
  logs: string[];
}

/** Reads every shard. With `resume`, also asserts that each cursor gives exactly the entries after it. */
export async function readAll(
  spec: SourceSpec<never, never> | SourceSpec,
  options: object,
  { meta = [] as string[], resume = false } = {},
): Promise<Read> {
  const context = testContext();
  const source = await spec.open(spec.options.parse(options) as never, meta, context);
  try {
    const all = await Promise.all(source.shards.map((_, index) => collect(source.read(index, undefined, never))));
    for (const [index, entries] of resume ? all.entries() : []) {
      for (const [row, { cursor }] of entries.entries()) {
        const rest = await collect(source.read(index, JSON.parse(JSON.stringify(cursor)), never));
        const bare = (some: Entry[]) => some.map((entry) => ({ ...entry, offset: 0 }));
        assert.deepEqual(bare(rest), bare(entries.slice(row + 1)));
      }
    }
    return { shards: source.shards, entries: all.flat(), logs: context.logs };
  } finally {
    await source.close();
  }
}
