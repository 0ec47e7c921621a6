import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { pipelineFile, wavemill } from '../support/cli.js';
import { makeRows } from '../support/corpus.js';
import { repoPath, tempFolder } from '../support/files.js';
import { filesIn, rowsOf } from '../support/output.js';
import { writeShard } from '../support/shards.js';

/** Who did the three errands of a single clip: 0 for nobody, else a number for each other worker. */
async function helpersOf(workers: number, fail = false): Promise<number[]> {
  const [files, path] = [await writeShard(join(tempFolder(), 'a.tar'), [makeRows('a', 1)[0]!.row]), tempFolder()];
  const stages = [{ [repoPath('dist/test/support/stages/errands.js')]: { fail } }];
  const pipeline = { source: { webdataset: { files } }, stages, sink: { arrow: { path } }, runtime: { workers } };
  const { code, stderr } = await wavemill(['run', pipelineFile(pipeline)]);
  assert.equal(code, 0, stderr);
  const threads: number[] = [...rowsOf(filesIn(path))[0]!.threads];
  const known = [...new Set([0, ...threads])];
  return threads.map((thread) => known.indexOf(thread));
}

test('idle workers do errands for a busy one, which hears at once if there are none or they fail', async () => {
  assert.deepEqual(await helpersOf(3), [1, 2, 0]);
  assert.deepEqual(await helpersOf(1), [0, 0, 0]);
  assert.deepEqual(await helpersOf(3, true), [0, 0, 0]);
});
