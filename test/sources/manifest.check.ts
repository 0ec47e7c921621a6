import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import manifest from '../../src/sources/manifest.js';
import { pipelineFile, wavemill } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { filesIn, rowsOf } from '../support/output.js';
import { PYTHON } from '../support/python.js';
import { seeded } from '../support/random.js';
import { readAll, tree } from './corpus-support.js';
import { clipsOf } from './support.js';

const WRITE = `
import csv, json, sys
path, delimiter, quoting, rows = json.load(sys.stdin)
with open(path, "w", newline="", encoding="utf-8") as file:
    csv.writer(file, delimiter=delimiter, quoting=getattr(csv, quoting)).writerows(rows)
`;

test("what Python's csv module writes is read back, with each delimiter", async () => {
  const random = seeded(1);
  const words = ['a', 'b c', ' ', ',', ';', '"', '""', '\n', '語', "'"];
  const texts = Array.from({ length: 2000 }, () =>
    Array.from({ length: random() * 7 }, () => words[Math.floor(random() * words.length)]).join(''),
  );
  const rows = [['id', 'text', 'audio'], ...texts.map((text, i) => [i, text, 'a.wav'])];
  const files = join(tree({ 'a.wav': '' }), 'm.csv');
  for (const delimiter of ',;\t|') {
    for (const quoting of ['QUOTE_MINIMAL', 'QUOTE_ALL']) {
      execFileSync(PYTHON, ['-c', WRITE], { input: JSON.stringify([files, delimiter, quoting, rows]) });
      const { entries } = await readAll(manifest, { files, shardKilobytes: 2 });
      assert.deepEqual(
        clipsOf(entries).map(({ text }) => text),
        texts,
        `${delimiter} ${quoting}`,
      );
    }
  }
});

test('a task finds the end of a million rows with a heap of half their size', async () => {
  const files = join(tree({ 'a.wav': 'x', 'm.csv': 'id,audio,text\n' }), 'm.csv');
  const text = `"${'Words, and more words. '.repeat(5)}\nA second line."`;
  for (let from = 0; from < 1e6; from += 1e4) {
    appendFileSync(files, Array.from({ length: 1e4 }, (_, i) => `${from + i},a.wav,${text}\n`).join(''));
  }
  const path = tempFolder();
  const file = pipelineFile({ source: { manifest: { files } }, sink: { arrow: { path } } });
  const count = Number(/Inputs: (\d+) shards/.exec((await wavemill(['check', file])).stdout)![1]);
  const env = { NODE_OPTIONS: '--max-old-space-size=70' };
  const { code, stderr } = await wavemill(['run', file, '--shard', `${count - 1}/${count}`], { env });
  assert.equal(code, 0, stderr);
  const ids = rowsOf(filesIn(path)).map(({ id }) => Number(id));
  assert.ok(ids.length > 1000 && ids.every((id, i) => id === 1e6 - ids.length + i));
});
