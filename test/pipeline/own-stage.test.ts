import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { runPipeline } from '../../src/index.js';
import { pipelineFile } from '../support/cli.js';
import { repoPath, tempFolder } from '../support/files.js';

const GOOD = `import { addColumns, defineStage, z } from '${pathToFileURL(repoPath('dist/src/index.js'))}';
export default defineStage({
  name: 'mine', description: 'A test', runs: 'anywhere', options: z.strictObject({}),
  plan: (_, input) => addColumns(input, { n: { dtype: 'float32', rank: 0 } }),
  open: () => ({ each(clip) { clip.columns.n = 1; } }),
});`;

function run(code: string, name = 'mine.mjs') {
  const folder = tempFolder();
  writeFileSync(join(folder, name), code);
  const file = pipelineFile({
    source: { webdataset: { files: repoPath('sample/speech.tar') } },
    stages: [join(folder, name)],
    sink: { arrow: { path: join(folder, 'out') } },
  });
  return runPipeline(file, { log: () => {} });
}

test('a stage of your own runs', async () => assert.equal((await run(GOOD)).written, 12));

test('a file that Node cannot run is to be compiled', () => assert.rejects(run(GOOD, 'mine.tsx'), /Compile it/));

test('errors from another install of wavemill mean the same', async () => {
  const other = `import * as other from '${pathToFileURL(repoPath('dist/src/core/errors.js'))}?other';\n`;
  const rejects = GOOD.replace('clip.columns.n = 1', "throw new other.Rejection('too_short', 'No')");
  await assert.rejects(run(other + rejects), /all 12 rows were dropped \(12 too_short\)/);
  const refuses = GOOD.replace(/plan: .*/, "plan() { throw new other.OptionError('needs more'); },");
  await assert.rejects(run(other + refuses), /pipeline.yaml:\d+:\d+: .*needs more$/);
});

test('a clip that cannot leave its worker is said to need plain data', () => {
  const code = GOOD.replace("'anywhere'", "'cpu'").replace('n = 1;', 'n = 1; clip.meta.f = () => 1;');
  return assert.rejects(run(code), /Keep only plain data in it/);
});

const MISTAKES: [from: string, to: string, message: RegExp][] = [
  ['import {', "import 'wavemill'; import {", /which its project lacks. Install/],
  ['export default', 'export const mine =', /has no default export; write `export default defineStage/],
  ["'float32'", "'float'", /its column `n` needs .* a `dtype` from .*float32/],
  ['columns.n = 1', 'columns.m = 1', /declares the column `n` did not set it on EN_/],
  ['clip.columns.n = 1', 'return clip', /must return nothing, or \{ reason: 'custom', detail \}/],
  ['each(clip) {', "batch: async () => [{ reason: 'custom' }], x(clip) {", /one verdict for each clip/],
  ["'anywhere'", "'gpu'", /its `runs` must be/],
  ['clip.columns', 'clip.colums', /Stage mine failed on EN_\w+ in speech.tar: .*\n +at .*mine.mjs:5:/],
];

for (const [from, to, message] of MISTAKES) {
  test(`says how to mend ${to}`, () => assert.rejects(run(GOOD.replace(from, to)), message));
}
