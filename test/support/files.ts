import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** A path below the repository's root. */
export const repoPath = (...parts: string[]): string =>
  join(fileURLToPath(new URL('../../..', import.meta.url)), ...parts);

let root: string | undefined;

/** A new empty folder, removed when the process exits. */
export function tempFolder(): string {
  if (!root) {
    const made = mkdtempSync(join(tmpdir(), 'wavemill-test-'));
    process.on('exit', () => rmSync(made, { recursive: true, force: true }));
    root = made;
  }
  return mkdtempSync(join(root, 't'));
}
