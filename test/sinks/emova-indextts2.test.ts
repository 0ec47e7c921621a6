import assert from 'node:assert/strict';
import { realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { Metrics } from '../../src/runtime/metrics/metrics.js';
import { tree } from '../sources/corpus-support.js';
import { cachePath, jsonLines, standIns, tokensIn } from '../support/clip-outputs.js';
import { wavOf } from '../support/corpus.js';
import { tempFolder } from '../support/files.js';
import { filesIn, rejectsOf } from '../support/output.js';
import { runHere } from '../support/run.js';
import { tarOf } from '../support/shards.js';

const sound = (sum: number) => wavOf(Int16Array.of(sum, 0));

async function run(
  source: object,
  sink: string,
  options: { path: string; [name: string]: unknown },
  more: object[] = [],
) {
  const stages = [...more, { decode: {} }, ...standIns()];
  const pipeline = { source, stages, sink: { [sink]: options }, rejects: { maxRate: 1 }, runtime: { workers: 1 } };
  const summary = await runHere(pipeline, { metrics: new Metrics() });
  return { ...summary, files: filesIn(options.path) };
}

describe('the emova sink', () => {
  it('follows the audio as it is mended and edited, and gathers several corpora', async () => {
    const root = tree({
      'index.csv': 'a\nb.wav\na.wav\ngone\nbad\n',
      'a.wav': sound(1),
      'b.wav': sound(2),
      'bad.wav': '?',
    });
    const index = { audioFiles: { layout: 'manifest', input: join(root, 'index.csv') } };
    const at = (name: string) => cachePath(join(root, `${name}.wav`));
    const path = tempFolder();
    const first = await run(index, 'emova', { path });
    assert.deepEqual(tokensIn(first.files), { [at('a')]: [1, 7], [at('b')]: [2, 7] });
    assert.equal(String(first.files.get('failed_paths.log')), `${root}/gone.wav\n${root}/bad.wav\n`);

    tree({ 'b.wav': sound(20), 'gone.wav': sound(3), 'bad.wav': sound(4) }, root);
    const { files } = await run(index, 'emova', { path });
    const all = { [at('a')]: [1, 7], [at('b')]: [20, 7], [at('gone')]: [3, 7], [at('bad')]: [4, 7] };
    assert.deepEqual(tokensIn(files), all);
    assert.ok(!files.has('failed_paths.log'));
    assert.deepEqual(rejectsOf(files), []);

    const input = tree({ 'dev/1/2/1-2-0.flac': sound(5) });
    const both = await run({ audioFiles: { layout: 'librispeech', input } }, 'emova', { path });
    assert.deepEqual(tokensIn(both.files), { ...all, [cachePath(join(input, 'dev/1/2/1-2-0.flac'))]: [5, 7] });
  });

  it('lists the files of the clips that a split sets aside', async () => {
    const input = tree({ 'a.wav': sound(1) });
    const listAt = async (validation: number) =>
      (
        await run({ audioFiles: { layout: 'folder', input } }, 'emova', { path: tempFolder() }, [
          { split: { validation } },
        ])
      ).files
        .get('validation.txt')
        ?.toString();
    assert.equal(await listAt(1), `${cachePath(join(input, 'a.wav'))}\n`);
    assert.equal(await listAt(0), undefined);
  });

  it('hashes the path that the trainer will, and rejects a clip that has none', async () => {
    const real = realpathSync(tree({ 'é.wav': sound(1) }));
    const input = join(tempFolder(), 'link');
    symlinkSync(real, input);
    const names = async (options: object) =>
      Object.keys(
        tokensIn(
          (await run({ audioFiles: { layout: 'folder', input } }, 'emova', { path: tempFolder(), ...options })).files,
        ),
      );
    assert.deepEqual(await names({}), [cachePath(`${input}/é.wav`)]);
    // From Python's hashlib, for /data/é.wav.
    assert.deepEqual(await names({ resolveLinks: true, trainerPaths: { [real]: '/data' } }), [
      '34/b5/34b5cac777d5ea191ebb9a041e7a39c76611db32.pt',
    ]);

    const files = join(tree({ 'a.tar': await tarOf([{ id: 'a', text: '', audio: sound(1) }]) }), 'a.tar');
    assert.deepEqual((await run({ webdataset: { files } }, 'emova', { path: tempFolder() })).reasons, {
      bad_metadata: 1,
    });
  });
});

describe('the indextts2 sink', () => {
  const corpus = (rows: object[]) => {
    const audio = Object.fromEntries(rows.map((_, i) => [`JA_v${i % 2}_${i}.wav`, sound(i)]));
    const lines = rows.map((row, i) => JSON.stringify({ audio: `JA_v${i % 2}_${i}.wav`, text: 'hi', ...row }));
    return { manifest: { files: join(tree({ ...audio, 'm.jsonl': lines.join('\n') }), 'm.jsonl') } };
  };

  it('keeps hostile, repeated and numeric ids apart and inside the output', async () => {
    const ids = ['../../x', '/etc/x', 'same', 'same', 'SAME', 7, 'x'.repeat(400)];
    const { files } = await run(corpus(ids.map((id) => ({ id }))), 'indextts2', { path: tempFolder() });
    const rows = jsonLines(files, 'train_manifest.jsonl');
    assert.match(rows.map(({ id }) => id).join(), /^\.\.\/\.\.\/x,\/etc\/x,same,same-\w+,SAME-\w+,7,x{400}$/);
    assert.equal(new Set(rows.map((row) => row.codes_path.toLowerCase())).size, ids.length);
    for (const row of rows) assert.ok(/^codes\/[^/]+$/.test(row.codes_path) && files.has(row.codes_path));
  });

  it('pairs clips within a speaker and a split, leaves out what the model cannot take, and says so', async () => {
    const rows = [
      ...Array.from({ length: 20 }, (_, i) => ({ id: `c${i}`, speaker: i < 12 ? `s${i % 3}` : null, language: 'ja' })),
      { id: 'long', speaker: 's0', text: 'what?? no' },
      { id: 'alone', speaker: 'x' },
    ];
    const [source, path, split] = [corpus(rows), tempFolder(), [{ split: { validation: 0.4 } }]];
    const { files, notes } = await run(source, 'indextts2', { path, pairs: { maxTextIds: 5 } }, split);
    const speakerOf = (id: string) => rows.find((row) => row.id === id)!.speaker ?? `v${Number(id.slice(1)) % 2}`;
    const stats = JSON.parse(String(files.get('stats.json')));
    for (const name of ['train', 'val']) {
      const ids: string[] = jsonLines(files, `${name}_manifest.jsonl`).map(({ id }) => id);
      const pairs = jsonLines(files, `gpt_pairs_${name}.jsonl`);
      assert.ok(pairs.length > 0);
      assert.deepEqual([stats[name], stats[`${name}_pairs`]], [ids.length, new Set(pairs.map(({ id }) => id)).size]);
      for (const id of ids) {
        const peers = ids.filter((other) => other !== id && speakerOf(other) === speakerOf(id));
        const prompts = pairs.filter((pair) => pair.target_id === id).map((pair) => pair.prompt_id);
        assert.equal(prompts.length, id === 'long' ? 0 : Math.min(2, peers.length), id);
        assert.ok(prompts.every((prompt) => peers.includes(prompt)));
      }
    }
    assert.deepEqual([stats.total, stats.unknown_tokens, stats.clips_with_unknown_tokens], [22, 2, 1]);
    for (const note of [/speaker's only one/, /1 are too long/, /2 tokens in 1 clips/])
      assert.match(String(notes), note);

    const again = await run(source, 'indextts2', { path, pairs: { perTarget: 1, speaker: 'all' } }, split);
    const targets = jsonLines(again.files, 'gpt_pairs_train.jsonl').map((pair) => pair.target_id);
    assert.ok(targets.length > 0 && new Set(targets).size === targets.length);
    const moved = await run(source, 'indextts2', { path }, [{ split: { validation: 0.1 } }]);
    assert.match(moved.message, /validation: was 0.4, is now 0.1/);
  });
});
