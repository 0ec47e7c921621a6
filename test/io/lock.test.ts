import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { tryLock } from '../../src/io/stores/lock.js';
import { tempFolder } from '../support/files.js';
import { writeFiles } from '../support/output.js';

test('claims from other machines are watched together, so a live one is found behind any number of dead ones', async () => {
  const folder = tempFolder();
  // Watched in turn, these would take five minutes.
  const signal = AbortSignal.timeout(60_000);
  const live = await tryLock(folder, signal, { index: 20, count: 21 });
  writeFiles(
    folder,
    Array.from({ length: 20 }, (_, index) => [`0-1-0-${index}-21`, '']),
  );
  assert.equal(await tryLock(folder, signal), undefined);
  await live!.release();
  assert.equal(readdirSync(folder).length, 20);
});
