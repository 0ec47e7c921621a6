// The two shipped pipelines, with narrow models. What torch and numpy load must be what a table of the same run holds.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse } from 'yaml';
import { tree } from '../sources/corpus-support.js';
import { pipelineFile, wavemill } from '../support/cli.js';
import { wavOf } from '../support/corpus.js';
import { seededEmova } from '../support/emova.js';
import { repoPath, tempFolder } from '../support/files.js';
import { seededIndexTts2 } from '../support/indextts2.js';
import { filesIn, rowsOf } from '../support/output.js';
import { python } from '../support/python.js';
import { seeded } from '../support/random.js';

async function run(name: string, vars: Record<string, string | number>) {
  const sets = Object.entries(vars).flatMap(([key, value]) => ['--set', `${key}=${value}`]);
  const [output, table] = [tempFolder(), tempFolder()];
  const shipped = parse(readFileSync(repoPath(`pipelines/${name}.yaml`), 'utf8'));
  for (const file of [name, pipelineFile({ ...shipped, sink: { arrow: { path: table } } })]) {
    const { code, stderr } = await wavemill(['run', file, '--device', 'cpu', ...sets, '--set', `output=${output}`]);
    assert.equal(code, 0, stderr);
  }
  return { output, rows: ['train', 'validation'].flatMap((split) => rowsOf(filesIn(table), split)) };
}

test('torch and numpy load what the shipped pipelines write, where the trainers look for it', async () => {
  const random = seeded(1);
  const ids = Array.from({ length: 8 }, (_, i) => `clip é${i}`);
  const noise = (i: number) => wavOf(Int16Array.from({ length: 3000 + 500 * i }, () => (random() - 0.5) * 9000));
  const root = tree({
    ...Object.fromEntries(ids.map((id, i) => [`${id}.wav`, noise(i)])),
    'index.csv': ids.join('\n'),
    'm.jsonl': ids.map((id, i) => JSON.stringify({ id, audio: `${id}.wav`, text: `Row ${i}.`, speaker: 1 })).join('\n'),
  });
  const emova = await run('emova', { input: join(root, 'index.csv'), model: seededEmova() });
  const { model } = seededIndexTts2().w2vBert;
  const index = await run('indextts2', {
    input: join(root, 'm.jsonl'),
    model,
    features: model,
    codec: model,
    weights: 'gpt.safetensors',
    statsFile: 'stats.safetensors',
    tokenizer: repoPath('test/fixtures/text/bpe.model'),
    validation: 0.5,
  });

  const audio = ids.map((id) => join(root, `${id}.wav`));
  const loaded = await python('test/sinks/emova_indextts2.py', [emova.output, index.output, '0.5', ...audio]);
  const clips = index.rows.map(({ id, text_ids, codes, condition, emo_vec }) => [
    id,
    { text_ids, codes, condition, emo_vec },
  ]);
  assert.equal(clips.length, ids.length);
  assert.deepEqual(JSON.parse(loaded), {
    tokens: emova.rows.map(({ codes }) => [codes]),
    clips: Object.fromEntries(clips),
  });
});
