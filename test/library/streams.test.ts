import assert from 'node:assert/strict';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { test } from 'node:test';
import { type Clip, type DroppedRow, each, runPipeline, sinks, sources, stage, stages } from '../../src/index.js';
import { pipelineFile } from '../support/cli.js';
import { assertHolds, countsOf, makeCorpus, packCorpus, pickCounts, sumPipeline } from '../support/corpus.js';
import { tempFolder } from '../support/files.js';
import { filesIn, rowsOf, writeFiles } from '../support/output.js';
import sum from '../support/stages/sum.js';

const corpus = makeCorpus('tar', 3, 40, { flaws: 0.1 });
const files = `${writeFiles(tempFolder(), await packCorpus(corpus))}/*/*.tar`;
const known = [...corpus.values()].flat();
const good = known.filter(({ fate }) => fate === 'written');
const quiet = { log: () => {}, rejects: { maxRate: 1 } };

const decoded = (settings = {}) =>
  sources
    .webdataset({ files }, { ...quiet, ...settings })
    .pipe(stages.filter({ dropBlankText: true }))
    .pipe(stages.decode());

test('a chain under stream.pipeline resumes what a pipeline file began', async () => {
  const path = tempFolder();
  const file = pipelineFile(sumPipeline(files, { arrow: { path } }));
  assert.equal((await runPipeline(file, { limit: 50, log: quiet.log })).status, 'limited');
  const sink = sinks.arrow({ path });
  const filter = stages.filter({ dropBlankText: true });
  await pipeline(sources.webdataset({ files }, quiet), filter, stages.decode(), stage(sum), sink);
  assert.deepEqual(pickCounts(sink.summary!), countsOf(corpus));
  assertHolds(filesIn(path), corpus);
});

test('for await yields the clips in order, and reports the others', async () => {
  const dropped: DroppedRow[] = [];
  const seen: unknown[] = [];
  for await (const clip of decoded({ onDrop: (row: DroppedRow) => dropped.push(row) }).pipe(stage(sum))) {
    seen.push([clip.id, clip.audio!.samples.length / clip.audio!.rate, (clip.columns.sum as Int32Array)[0]]);
  }
  assert.deepEqual(
    seen,
    good.map(({ row, seconds, sum }) => [row.id, seconds, sum]),
  );
  assert.deepEqual(
    dropped.map(({ id, outcome }) => [id, outcome]),
    known.filter(({ fate }) => fate !== 'written').map(({ row, fate }) => [row.id, fate]),
  );
});

test("the caller's own transforms and functions fit between the streams", async () => {
  const path = tempFolder();
  await pipeline(
    decoded(),
    async function* (clips: AsyncIterable<Clip>) {
      for await (const clip of clips) if (clip.speaker === 's1') yield { ...clip, text: clip.text!.toUpperCase() };
    },
    stage(sum),
    each((clip) => void Object.assign(clip.columns, { letters: clip.text!.length }), {
      letters: { dtype: 'int32', rank: 0 },
    }),
    sinks.parquet({ path, columns: ['text', 'letters', 'sum'] }, quiet),
  );
  assert.deepEqual(
    rowsOf(filesIn(path)),
    good
      .filter(({ row }) => row.speaker === 's1')
      .map(({ row, sum }) => ({ text: String(row.text).toUpperCase(), letters: String(row.text).length, sum: [sum] })),
  );
});

test('clips from code keep their own samples', async () => {
  const samples = new Float32Array(800).fill(0.25);
  const input = Readable.from([{ id: 'a', audio: { samples, rate: 8000 } }]);
  const [clip] = await input.pipe(stages.resample({ rate: 16_000 })).toArray();
  assert.deepEqual([clip.audio.samples.length, samples.length], [1600, 800]);
});

test('copies of one clip get results of their own', async () => {
  async function* twice(clips: AsyncIterable<Clip>) {
    for await (const clip of clips) {
      for (const level of [0.5, 0.25]) yield { ...clip, audio: { samples: Float32Array.of(level), rate: 8000 } };
    }
  }
  const path = tempFolder();
  await pipeline(decoded(), twice, stage(sum), sinks.arrow({ path }, quiet));
  assert.deepEqual(
    rowsOf(filesIn(path)).map((row) => row.sum[0]),
    good.flatMap(() => [16_384, 8192]),
  );
});

test('a rank whose whole share is filtered ends quietly', async () => {
  const ranks = [0, 1, 2].map((rank) =>
    sources
      .webdataset({ files }, { share: { rank, worldSize: 3 } })
      .pipe(stages.filter({ where: { speaker: 's1' } }))
      .toArray(),
  );
  assert.deepEqual(
    (await Promise.all(ranks)).map(({ length }) => length),
    [0, 40, 0],
  );
});

test('mistakes name the component and the option', async () => {
  const share = { rank: '1', worldSize: 2 } as never;
  await assert.rejects(
    async () => sources.webdataset({ files }, { share }).toArray(),
    /rank must be a whole number, not '1'/,
  );
  assert.throws(() => stages.resample({ rte: 1 } as never), /resample.*rte.*did you mean `rate`/s);
  await assert.rejects(
    sources
      .webdataset({ files })
      .pipe(stages.resample({ rate: 8000 }))
      .toArray(),
    /needs decoded/,
  );
  const missing = sources.webdataset({ files: join(tempFolder(), '*.tar') });
  await assert.rejects(pipeline(missing, stages.decode(), sinks.arrow({ path: tempFolder() })), /\*\.tar/);
});

test('leaving the loop or aborting stops the work, and an output resumes after it', async () => {
  const stream = decoded();
  for await (const _ of stream) break;
  assert.ok(stream.destroyed);

  const path = tempFolder();
  const stop = new AbortController();
  const chain = (signal?: AbortSignal) =>
    pipeline(decoded(), stage(sum, { delayMs: 2 }), sinks.arrow({ path }, { signal }));
  setTimeout(() => stop.abort(), 100);
  await assert.rejects(chain(stop.signal), { name: 'AbortError' });
  await chain();
  assertHolds(filesIn(path), corpus);
});
