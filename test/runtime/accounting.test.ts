import assert from 'node:assert/strict';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { Metrics } from '../../src/runtime/metrics/metrics.js';
import {
  assertHolds,
  countsOf,
  FRAGILE_STAGE,
  makeCorpus,
  makeRows,
  packCorpus,
  pickCounts,
  sumPipeline,
  wavOf,
} from '../support/corpus.js';
import { tempFolder } from '../support/files.js';
import { filesIn, rejectsOf, rowsOf, writeFiles } from '../support/output.js';
import { runHere } from '../support/run.js';
import { type Row, writeShard } from '../support/shards.js';

const good = (count: number) => makeRows('a', count).map(({ row }) => row);

async function setUp(rows: Row[], columns?: unknown[]) {
  const folder = tempFolder();
  const path = join(folder, 'out');
  const pipeline = sumPipeline(await writeShard(join(folder, 'a.tar'), rows), { arrow: { path, columns } });
  return { path, pipeline, published: () => existsSync(join(path, 'dataset_dict.json')) };
}

test('read = written + filtered + rejected, for any sizes of shards, parts and pools', async () => {
  const small = (max: number) => fc.integer({ min: 1, max });
  const property = fc.asyncProperty(
    small(60),
    small(40),
    small(5),
    small(3),
    small(30),
    async (rows, kB, readers, workers, limit) => {
      const corpus = makeCorpus('tar', 3, rows + 5, { flaws: 0.3 });
      const input = writeFiles(tempFolder(), await packCorpus(corpus));
      const path = tempFolder();
      const pipeline = sumPipeline(
        `${input}/*/*.tar`,
        { arrow: { path, partMegabytes: kB / 10_000 } },
        { runtime: { readers, workers } },
      );
      assert.equal((await runHere(pipeline, { limit })).read, Math.min(limit, 3 * (rows + 5)));
      assert.deepEqual(pickCounts(await runHere(pipeline)), countsOf(corpus));
      assertHolds(filesIn(path), corpus);
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 4 });
});

test('bad clips are rejected with their reasons, and the metrics agree', async () => {
  const whole = wavOf(new Int16Array(4000));
  const { path, pipeline } = await setUp([
    ...good(3),
    { id: 'empty', text: 'a', audio: wavOf(new Int16Array()) },
    { id: 'cut', text: 'a', audio: whole.subarray(0, 3000) },
    { id: 'blank', text: '', audio: whole },
    { id: 'silent', text: 'a' },
  ]);
  const metrics = new Metrics();
  assert.deepEqual(pickCounts(await runHere(pipeline, { metrics })), { read: 7, written: 3, filtered: 1, rejected: 3 });
  assert.deepEqual(
    rejectsOf(filesIn(path)).map(({ shard, id, stage, reason }) => `${shard} ${id} ${stage} ${reason}`),
    ['a.tar empty decode empty_audio', 'a.tar cut decode truncated_audio', 'a.tar silent source missing_audio'],
  );
  const series = (await metrics.registry.getSingleMetric('wavemill_rows_total')!.get()).values;
  assert.deepEqual(Object.fromEntries(series.map(({ labels, value }) => [`${labels.stage} ${labels.reason}`, value])), {
    'source none': 6,
    'source missing_audio': 1,
    'filter none': 5,
    'filter blank_text': 1,
    'decode none': 3,
    'decode empty_audio': 1,
    'decode truncated_audio': 1,
    'sum none': 3,
    'sink none': 3,
  });
});

test('past the reject budget the run fails unpublished, and a higher budget finishes it', async () => {
  const { pipeline, published } = await setUp([...good(9), { id: 'bad', text: 'a', audio: Buffer.from('noise') }]);
  const failed = await runHere({ ...pipeline, rejects: { maxRate: 0.09 } });
  assert.match(
    failed.message,
    /1 of 10 rows were rejected \(1 undecodable_audio\).*\n.*bad in a.tar, rejected by decode/,
  );
  assert.match(failed.message, /raise rejects.maxRate.*\n.*delete those lists and run with --redo/);
  assert.equal(published(), false);
  assert.equal((await runHere({ ...pipeline, rejects: { maxRate: 0.1 } })).status, 'complete');
  assert.equal(published(), true);
});

test('a run that only rejects stops early', async () => {
  const { pipeline } = await setUp(good(3000).map((row) => ({ ...row, audio: Buffer.from('noise') })));
  const { read, message } = await runHere({ ...pipeline, rejects: {} });
  assert.match(message, /rows were rejected/);
  assert.ok(read > 50 && read < 100, `${read} rows were read`);
});

test('a run that writes nothing fails and says why, and its output can be used again', async () => {
  const { path, pipeline, published } = await setUp(good(4));
  const picky = { ...pipeline, stages: [{ filter: { where: { dnsmoss: { min: 3 } } } }] };
  assert.match((await runHere(picky)).message, /Nothing was written: all 4 rows .*\n.*`dnsmoss` is missing/);
  assert.equal(published(), false);
  assert.equal((await runHere(pipeline)).written, 4);
  assert.equal(rowsOf(filesIn(path)).length, 4);
});

test('metadata columns keep their values whatever the types do', async () => {
  const values = [
    { score: 3, mixed: 1, count: '12', nested: { a: [1] } },
    { score: 3.5, mixed: 'two', count: 13, nested: null },
    { mixed: true, count: 'many' },
    { score: null, count: '' },
  ];
  const rows = good(4).map((row, i) => ({ ...row, ...values[i] }));
  const { path, pipeline } = await setUp(rows, ['score', 'mixed', { count: 'int' }, 'nested']);
  await runHere(pipeline);
  assert.deepEqual(rowsOf(filesIn(path)), [
    { score: 3, mixed: '1', count: 12n, nested: '{"a":[1]}' },
    { score: 3.5, mixed: 'two', count: 13n, nested: null },
    { score: null, mixed: null, count: null, nested: null },
  ]);
  assert.match(rejectsOf(filesIn(path))[0]!.detail, /`count` is "many".*`\{ count: string \}`/);
  assert.match(
    (await runHere((await setUp(rows, ['txet'])).pipeline)).message,
    /sink.arrow.columns: `txet` is neither.*`text`/,
  );
});

async function withFragile(texts: string[]) {
  const rows = good(texts.length).map((row, i) => ({ ...row, text: texts[i] }));
  const { path, pipeline } = await setUp(rows);
  const flag = join(tempFolder(), 'flag');
  writeFileSync(flag, '');
  pipeline.stages.unshift({ [FRAGILE_STAGE]: { while: flag } });
  return { path, pipeline, flag };
}

test('a decoder that hangs or crashes costs one clip', async () => {
  const { path, pipeline } = await withFragile(['a', 'hang', 'b', 'crash', 'c']);
  assert.equal((await runHere(pipeline)).status, 'complete');
  assert.deepEqual(
    rowsOf(filesIn(path)).map(({ text }) => text),
    ['a', 'b', 'c'],
  );
  assert.deepEqual(
    rejectsOf(filesIn(path)).map(({ id, reason }) => `${id} ${reason}`),
    ['a-1 timeout', 'a-3 crashed'],
  );
});

test('a worker that crashes by chance costs nothing', async () => {
  assert.equal((await runHere((await withFragile(['a', 'crash once', 'b'])).pipeline)).written, 3);
});

for (const [text, message] of [
  ['throw', /Stage fragile failed on a-1 in a.tar: a bug/],
  ['die outside a decoder', /The worker for fragile.* died/],
] as const) {
  test(`a stage that is made to ${text} fails the run, blames no clip, and can be resumed`, async () => {
    const { pipeline, flag } = await withFragile(['a', text, 'b']);
    assert.match((await runHere(pipeline)).message, message);
    rmSync(flag);
    assert.deepEqual(pickCounts(await runHere(pipeline)), { read: 3, written: 3, filtered: 0, rejected: 0 });
  });
}
