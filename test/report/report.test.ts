import assert from 'node:assert/strict';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import type { Report } from '../../src/report/gather.js';
import { tree } from '../sources/corpus-support.js';
import { wavemill } from '../support/cli.js';
import { cachePath, standIns } from '../support/clip-outputs.js';
import { countsOf, makeCorpus, pickCounts, RATE, wavOf } from '../support/corpus.js';
import { tempFolder } from '../support/files.js';
import { serveHub } from '../support/hub-server.js';
import { filesIn } from '../support/output.js';
import { runHere } from '../support/run.js';
import { codesPipeline, corpusSaying, MARKUP } from './support.js';

const corpus = makeCorpus('tar', 3, 40, { flaws: 0.3 });
const known = [...corpus.values()].flat();
const good = known.filter(({ fate }) => fate === 'written');

async function report(output: string, ...args: string[]) {
  const cwd = tempFolder();
  const { code, stdout, stderr } = await wavemill(['report', output, ...args], { cwd });
  assert.equal(code, 0, stderr);
  const page = readFileSync(join(cwd, readdirSync(cwd)[0]!), 'utf8');
  return { stdout, page, json: (): Report => JSON.parse(stdout) };
}

function assertDescribes(found: Report): void {
  const { duration, text, lengths, speakers, codes, samples } = found.rows;
  assert.deepEqual(pickCounts(found), countsOf(corpus));
  assert.deepEqual([found.complete, found.splits], [true, { train: good.length }]);
  const seconds = good.map(({ seconds }) => seconds);
  assert.deepEqual(
    [duration?.count, duration?.min, duration?.max],
    [good.length, Math.min(...seconds), Math.max(...seconds)],
  );
  assert.deepEqual([text?.min, text?.max], ['Row 0'.length, 'Row 10'.length]);

  const frames = seconds.map((length) => Math.ceil(Math.round(length * RATE) / 100));
  const [shortest, longest] = [Math.min(...frames), Math.max(...frames)];
  const bins = Array.from(
    { length: longest - shortest + 1 },
    (_, i) => frames.filter((n) => n === shortest + i).length,
  );
  assert.deepEqual(
    lengths.map(({ columns, bins }) => [columns, bins]),
    [[['codes', 'ids'], bins]],
  );
  assert.deepEqual([codes?.size, codes?.books.map(({ used }) => used)], [256, [longest, 1]]);
  assert.ok(Math.abs(codes!.books[0]!.topShare - good.length / frames.reduce((a, b) => a + b)) < 1e-12);

  assert.equal(speakers.distinct, 3);
  for (const { name, rows } of speakers.top) assert.equal(rows, good.filter(({ row }) => row.speaker === name).length);
  assert.equal(new Set(samples.map(({ id }) => id)).size, 8);
  for (const sample of samples) assert.equal(sample.text, good.find(({ row }) => row.id === sample.id)?.row.text);
  const broken = known.filter(({ fate }) => fate === 'rejected').map(({ row }) => row.id);
  const { rows, examples } = found.dropped.find(({ reason }) => reason === 'undecodable_audio')!;
  assert.deepEqual([rows, examples.map(({ id }) => id)], [broken.length, broken.slice(0, 3)]);
  assert.ok(new Map(found.stageSeconds).get('decode')! > 0);
}

test('describes a folder while it is unfinished, complete, sampled and damaged, and leaves it as it is', async () => {
  const path = tempFolder();
  const pipeline = await codesPipeline(corpus, { arrow: { path, partMegabytes: 0.002 } });
  await runHere(pipeline, { limit: 30 });
  const before = filesIn(path);
  const early = await report(path);
  for (const text of [early.stdout, early.page]) assert.match(text, /incomplete, .* Inputs finished: 0 of 3/);
  assert.deepEqual(filesIn(path), before);

  // Even a page inside the output disturbs nothing.
  assert.equal((await wavemill(['report', '.'], { cwd: path })).code, 0);
  assert.equal((await runHere(pipeline)).status, 'complete');
  assert.equal((await wavemill(['verify', path])).code, 0);
  const whole = await report(path, '--json');
  assertDescribes(whole.json());
  assert.doesNotMatch(whole.page, /class="caveat"|NaN|undefined/);

  const sampled = await report(path, '--json', '--sample', '0.005');
  assert.deepEqual(pickCounts(sampled.json()), countsOf(corpus));
  assert.ok(sampled.json().rows.rows < good.length);
  assert.match(sampled.page, new RegExp(`a sample of ${sampled.json().rows.rows} rows`));

  const [first, second] = readdirSync(join(path, 'train')).filter((name) => name.startsWith('part-'));
  rmSync(join(path, 'train', first!));
  writeFileSync(join(path, 'train', second!), 'overwritten');
  assert.match((await report(path)).stdout, /changed: 2 files, .* Run wavemill verify/);
});

test('describes a dataset on the Hub, and only reads it', async (t) => {
  const hub = await serveHub();
  t.after(() => hub.close());
  Object.assign(process.env, hub.env);
  await runHere(await codesPipeline(corpus, { hub: { repo: 'me/codes' } }));
  hub.requests.length = 0;
  assertDescribes((await report('hf://datasets/me/codes', '--json')).json());
  assert.deepEqual([...new Set(hub.requests.map(({ method }) => method))], ['GET']);
});

test('markup stays text, and control codes reach neither the page nor the terminal', async () => {
  const path = tempFolder();
  await runHere(await codesPipeline(corpusSaying(`\x1b]0;title\x07\x9b2J\r\nSound${MARKUP}`), { arrow: { path } }));
  const { stdout, page } = await report(path);
  assert.match(stdout, /^Speakers .*title.*^Rejected .*title/ms);
  assert.doesNotMatch(stdout, /^Sound/m);
  assert.doesNotMatch(stdout + page, /(?!\n)\p{Cc}/u);
  assert.doesNotMatch(page, /<script|<img|<!--/);
  assert.match(page, /&#60;script&#62;document/);
});

test('describes an output without a row', async () => {
  const path = tempFolder();
  await runHere(await codesPipeline(makeCorpus('tar', 1, 5, { flaws: 1 }), { arrow: { path } }));
  const { stdout, page } = await report(path);
  assert.match(stdout, /5 rows read = 0 written/);
  assert.doesNotMatch(stdout + page, /NaN|Infinity|undefined/);
});

test('refuses what is no output, and a page that would replace another kind of file', async () => {
  const cwd = tempFolder();
  const cases: [string[], number, RegExp][] = [
    [[], 1, /is not a wavemill output/],
    [['--html', 'README.md'], 2, /must end in .html/],
    [['--sample', 'some'], 2, /a number of megabytes/],
  ];
  for (const [args, status, message] of cases) {
    const { code, stderr } = await wavemill(['report', '.', ...args], { cwd });
    assert.match(stderr, message);
    assert.equal(code, status);
  }
  assert.deepEqual(readdirSync(cwd), []);
});

test('describes an output with files for each clip', async () => {
  const path = tempFolder();
  const clips = makeCorpus('tar', 2, 6, { samples: 40_000 });
  const stages = [{ symbols: {} }, { decode: {} }, { resample: { rate: 22050 } }, { mel: {} }];
  const pipeline = { ...(await codesPipeline(clips, { tacotron2: { path, embeds: 'zeros', tests: 0 } })), stages };
  await runHere(pipeline, { limit: 3 });
  assert.equal((await report(path, '--json')).json().complete, false);
  assert.equal((await runHere(pipeline)).message, '');
  const { complete, written, rows } = (await report(path, '--json')).json();
  assert.deepEqual([complete, written, rows.duration?.count, rows.text?.max], [true, 12, 12, 'Row 0'.length]);
  assert.deepEqual(rows.speakers.top.map(({ name, rows }) => `${name} ${rows}`).sort(), ['s0 6', 's1 6']);
  for (const { id, speaker, files } of rows.samples) assert.equal(files, `${speaker}/${id}.npz`);
});

for (const sink of ['emova', 'indextts2']) {
  test(`counts the codes in the files of an ${sink} output`, async () => {
    // The stand-in gives each clip the codes [sum, 7], so 7 is half of all, 1 a quarter, and 2 and 20 an eighth each.
    const sums = Object.entries({ a: 1, b: 1, c: 2, d: 20 });
    const audio = Object.fromEntries(sums.map(([id, sum]) => [`${id}.wav`, wavOf(Int16Array.of(sum, 0))]));
    const [root, path] = [tree({ ...audio, 'm.csv': sums.map(([id]) => `${id}|Hi\n`).join('') }), tempFolder()];
    const source = { manifest: { files: join(root, 'm.csv') } };
    await runHere({ source, stages: [{ decode: {} }, ...standIns()], sink: { [sink]: { path } } });

    const { size, books } = (await report(path, '--json')).json().rows.codes!;
    assert.deepEqual([size, books.length, books[0]!.used, books[0]!.topShare], [32, 1, 4, 0.5]);
    assert.ok(Math.abs(books[0]!.perplexity - 2 ** 1.75) < 1e-9);
    assert.match((await report(path, '--sample', '0.2')).stdout, /come from 50.0% of the clips/);

    const lost = sink === 'emova' ? cachePath(join(root, 'd.wav')) : 'codes/d.npy';
    rmSync(join(path, lost));
    const { damaged, rows } = (await report(path, '--json')).json();
    assert.deepEqual([damaged, rows.codes!.books[0]!.used], [[lost], 3]);
  });
}
