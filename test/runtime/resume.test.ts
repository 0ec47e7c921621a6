import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type TestContext, test } from 'node:test';
import { pipelineFile, start, wavemill } from '../support/cli.js';
import { assertHolds, countsOf, makeCorpus, makeRows, packCorpus, pickCounts, sumPipeline } from '../support/corpus.js';
import { serveFiles } from '../support/file-server.js';
import { tempFolder } from '../support/files.js';
import { filesIn, rowsOf, writeFiles } from '../support/output.js';
import { runHere, until } from '../support/run.js';

process.env.WAVEMILL_RETRY_SCALE = '0.01';

async function setUp(t: TestContext, { extension = 'tar', rows = 40, delayMs = 0, samples = 800, runtime = {} } = {}) {
  const corpus = makeCorpus(extension, 3, rows, { flaws: 0.1, samples });
  const files = await packCorpus(corpus);
  const server = await serveFiles(files);
  t.after(() => server.close());
  const path = join(tempFolder(), 'out');
  const over = (shards: string) =>
    sumPipeline(`${server.url}/d${shards}/shard.${extension}`, { arrow: { path } }, { delayMs, runtime });
  const published = () => existsSync(join(path, 'dataset_dict.json'));
  return { corpus, files, server, path, over, pipeline: over('{0..2}'), published };
}

test('a trial with a limit is not published, and the full run builds on it', async (t) => {
  const { corpus, path, pipeline, published } = await setUp(t);
  for (const _ of ['once', 'again']) {
    const trial = await runHere(pipeline, { limit: 50 });
    assert.deepEqual([trial.status, trial.read, published()], ['limited', 50, false]);
  }
  assert.match(readFileSync(join(path, 'README.md'), 'utf8'), /split: partial.*incomplete/s);
  assert.equal((await wavemill(['verify', path])).code, 1);
  assert.equal((await runHere(pipeline)).status, 'complete');
  assertHolds(filesIn(path), corpus);
  const finished = filesIn(path);
  assert.deepEqual(pickCounts(await runHere(pipeline)), countsOf(corpus));
  assert.deepEqual(filesIn(path), finished);
});

for (const extension of ['tar', 'parquet']) {
  test(`resuming a ${extension} fetches no finished bytes`, async (t) => {
    const { files, server, pipeline } = await setUp(t, { extension, rows: 160, samples: 8000 });
    await runHere(pipeline, { limit: 2.5 * 160 });
    server.requests.length = 0;
    await runHere(pipeline);
    const share = server.bytesServed / files.get(`d2/shard.${extension}`)!.length;
    assert.ok(share > 0.4 && share < 0.6, `${share} of the last shard was fetched`);
  });
}

test('changed settings are refused by name, and the output is left alone', async (t) => {
  const { path, pipeline } = await setUp(t);
  await runHere(pipeline, { limit: 10 });
  const before = filesIn(path);
  const [filter, decode, sum] = pipeline.stages;
  const refusal = async (change: object) => (await runHere({ ...pipeline, ...change })).message;
  assert.match(
    await refusal({ stages: [filter, { decode: { channel: 0 } }, sum] }),
    /stages.decode.channel: was .*, is now 0/,
  );
  assert.match(await refusal({ stages: [decode, sum] }), /stages.filter: was .*, is now absent/);
  assert.match(await refusal({ sink: { parquet: { path } } }), /format: was "arrow", is now "parquet"/);
  assert.match(await refusal({ sink: { arrow: { path, columns: ['id'] } } }), /columns: was/);
  assert.deepEqual(filesIn(path), before);
  assert.equal(await refusal({ runtime: { workers: 3, readers: 1 }, sink: { arrow: { path, partMegabytes: 1 } } }), '');
});

test('changed, new and removed inputs are refused by name, and --redo takes them as they are', async (t) => {
  const { corpus, files, path, over } = await setUp(t);
  await runHere(over('{0..2}'));
  corpus.delete('d0/shard.tar');
  corpus.set('d1/shard.tar', makeRows('changed', 7)).set('d3/shard.tar', makeRows('new', 5));
  for (const [name, bytes] of await packCorpus(corpus)) files.set(name, bytes);
  const { message } = await runHere(over('{1..3}'));
  assert.match(
    message,
    /d1\/shard.tar: its size was \d+ and is now \d+\n.*d3\/shard.tar: it is new\n.*d0\/shard.tar: it is no longer/,
  );
  assert.deepEqual(pickCounts(await runHere(over('{1..3}'), { redo: true })), countsOf(corpus));
  assertHolds(filesIn(path), corpus);
  assert.equal((await wavemill(['verify', path])).code, 0);
});

test('an unreadable shard does not stop the others, and keeps the dataset unpublished', async (t) => {
  const { corpus, server, path, pipeline, published } = await setUp(t);
  server.fail({ kind: 'error', match: 'd1/', times: Infinity });
  const { code, stderr, summary } = await wavemill(['run', pipelineFile(pipeline), '--json'], {
    env: { WAVEMILL_RETRY_SCALE: '0.001' },
  });
  assert.deepEqual([code, summary.read, summary.shards.done, published()], [1, 80, 2, false]);
  assert.match(stderr, /not published.*\n.*d1\/shard.tar.*503/);
  server.heal();
  assert.equal((await runHere(pipeline)).status, 'complete');
  assertHolds(filesIn(path), corpus);
});

test('a shard that did not answer when it was listed is not continued, as it may have changed', async (t) => {
  const { files, server, pipeline } = await setUp(t);
  await runHere(pipeline, { limit: 10 });
  files.set('d0/shard.tar', Buffer.concat([files.get('d0/shard.tar')!, Buffer.alloc(512)]));
  server.fail({ kind: 'error', match: 'd0/', times: Infinity });
  const { message, read } = await runHere(pipeline, { onStart: () => server.heal() });
  assert.match(message, /not published.*\n.*d0\/shard.tar did not answer/);
  assert.equal(read, 90);
});

test('a folder that holds other data is left untouched', async (t) => {
  const { path, pipeline } = await setUp(t);
  writeFiles(path, [['train/data.arrow', 'precious']]);
  assert.match((await runHere(pipeline)).message, /holds other data.*\n {2}train\/data.arrow/);
  assert.deepEqual(readdirSync(path, { recursive: true }).sort(), ['train', 'train/data.arrow']);
});

test('a part without a record is cleared away, and a record without its part is noticed', async (t) => {
  const { corpus, path, pipeline } = await setUp(t);
  await runHere(pipeline, { limit: 10 });
  const first = join(path, 'train/part-000000-000000000.arrow');
  writeFileSync(join(path, 'train/part-000000-000000017.arrow'), readFileSync(first));
  await runHere(pipeline);
  assertHolds(filesIn(path), corpus);
  rmSync(first);
  assert.match(
    (await runHere(pipeline)).message,
    /d0\/shard.tar: its part train\/part-000000-000000000.arrow is missing/,
  );
  await runHere(pipeline, { redo: true });
  assertHolds(filesIn(path), corpus);
});

test('deleting a list of rejects has --redo read that shard again, and no other', async (t) => {
  const { corpus, path, pipeline } = await setUp(t);
  await runHere(pipeline);
  const before = readdirSync(join(path, 'train'));
  rmSync(join(path, 'rejects/part-000001-000000000.jsonl'));
  await runHere(pipeline, { redo: true });
  assertHolds(filesIn(path), corpus);
  const gone = before.filter((name) => !existsSync(join(path, 'train', name)));
  assert.deepEqual(gone, ['part-000001-000000000.arrow']);
});

test('a stop just before the first row is an interruption like any other', async (t) => {
  const { corpus, path, pipeline } = await setUp(t);
  const stop = new AbortController();
  const { status, read } = await runHere(pipeline, { signal: stop.signal, onStart: () => stop.abort() });
  assert.deepEqual([status, read], ['interrupted', 0]);
  await runHere(pipeline);
  assertHolds(filesIn(path), corpus);
});

for (const signal of ['SIGINT', 'SIGTERM'] as const) {
  test(`${signal} stores what is done, and a second process is refused meanwhile`, async (t) => {
    const { corpus, path, pipeline } = await setUp(t, {
      rows: 400,
      delayMs: 25,
      samples: 4000,
      runtime: { workers: 1 },
    });
    const first = start(['run', pipelineFile(pipeline), '--json', '--metrics-port', '0']);
    const [url] = await first.says(/http:\S+metrics/);
    await until(async () => /stage="sink",outcome="passed".*} [1-9]/.test(await (await fetch(url)).text()));
    assert.match((await runHere(pipeline)).message, /Another wavemill process/);
    first.child.kill(signal);
    const { code, summary } = await first.done;
    assert.deepEqual([code, summary.status], [130, 'interrupted']);
    assert.ok(summary.written > 0 && summary.read < 1200);
    assert.equal(rowsOf(filesIn(path)).length, summary.written);
    await runHere(sumPipeline(Object.values(pipeline.source)[0]!.files, pipeline.sink));
    assertHolds(filesIn(path), corpus);
  });
}

test('a write that the disk refuses ends the run, which then resumes', {
  skip: process.platform === 'win32',
}, async (t) => {
  const { corpus, path, pipeline } = await setUp(t, { rows: 400 });
  const prefix = ['sh', '-c', 'ulimit -f 16 && exec "$@"', 'sh'];
  const { code, stderr } = await wavemill(['run', pipelineFile(pipeline)], { prefix });
  assert.equal(code, 1);
  assert.match(stderr, /error: Cannot write to .*out: /);
  await runHere(pipeline);
  assertHolds(filesIn(path), corpus);
});
