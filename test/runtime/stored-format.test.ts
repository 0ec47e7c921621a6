// test/fixtures/output-v1 holds unfinished outputs as the release of that format wrote them. They are never rewritten:
// a change that fails here breaks users' stored work, and needs a migration. A case without its folder records one.
import assert from 'node:assert/strict';
import { cpSync, existsSync } from 'node:fs';
import { test } from 'node:test';
import { TINY } from '../models/parity.js';
import { wavemill } from '../support/cli.js';
import { serveFiles } from '../support/file-server.js';
import { repoPath, tempFolder } from '../support/files.js';
import { type Files, filesIn, rowsOf } from '../support/output.js';
import { runHere } from '../support/run.js';

const codes = [{ decode: {} }, { resample: { rate: 24000 } }, { mimi: { model: TINY } }];
const mels = [{ symbols: {} }, { decode: {} }, { resample: { rate: 22050 } }, { mel: {} }];
const CASES = [
  { sink: 'arrow', source: 'webdataset', file: 'speech.tar', stages: codes },
  { sink: 'parquet', source: 'parquet', file: 'speech.parquet', stages: codes },
  { sink: 'tacotron2', source: 'webdataset', file: 'speech.tar', stages: mels, options: { embeds: 'zeros', tests: 0 } },
];

const contents = (files: Files) => [rowsOf(files), [...files.keys()].filter((path) => path.endsWith('.npz')).sort()];

for (const { sink, source, file, stages, options } of CASES) {
  test(`an unfinished ${sink} output of format version 1 is resumed to the end`, async (t) => {
    const server = await serveFiles(filesIn(repoPath('sample')));
    t.after(() => server.close());
    const pipeline = (path: string) => ({
      source: { [source]: { files: `${server.url}/${file}` } },
      stages: [{ filter: { dropBlankText: true, duration: { max: 3 } } }, ...stages],
      sink: { [sink]: { path, ...options } },
    });
    const [stored, resumed, fresh] = [repoPath(`test/fixtures/output-v1/${sink}`), tempFolder(), tempFolder()];
    if (!existsSync(stored)) await runHere(pipeline(stored), { limit: 3 });
    cpSync(stored, resumed, { recursive: true });
    const logs: string[] = [];
    const { status, message } = await runHere(pipeline(resumed), { log: (line) => logs.push(line) });
    assert.equal(status, 'complete', message);
    assert.match(logs.join(), /accounts for 3 rows already/);
    await runHere(pipeline(fresh));
    assert.deepEqual(contents(filesIn(resumed)), contents(filesIn(fresh)));
    assert.equal((await wavemill(['verify', resumed])).code, 0);
  });
}
