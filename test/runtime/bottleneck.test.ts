import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { parsePipeline } from '../../src/pipeline/load.js';
import { Line } from '../../src/runtime/metrics/line.js';
import { sinkStation, sourceStation } from '../../src/runtime/metrics/remedies.js';
import type { Plan } from '../../src/runtime/plan.js';
import { runPlan } from '../../src/runtime/run.js';
import { pipelineFile, wavemill } from '../support/cli.js';
import { makeCorpus, packCorpus, SUM_STAGE } from '../support/corpus.js';
import { repoPath, tempFolder } from '../support/files.js';
import { writeFiles } from '../support/output.js';

const [SHARDS, ROWS] = [4, 10];
/** What the slow part sleeps in all. The real work takes a hundredth of it, which leaves room for a busy machine. */
const SLOW_MS = 4000;
const ROW_MS = SLOW_MS / SHARDS / ROWS;
const input = writeFiles(tempFolder(), await packCorpus(makeCorpus('tar', SHARDS, ROWS)));

const pipeline = ({ decoderMs = 0, encoderMs = 0 }) => ({
  source: { webdataset: { files: `${input}/*/*.tar` } },
  stages: [
    { decode: {} },
    { [repoPath('dist/test/support/stages/slow.js')]: { delayMs: decoderMs } },
    { [SUM_STAGE]: { delayMs: encoderMs } },
  ],
  sink: { arrow: { path: tempFolder() } },
  runtime: { readers: 1, workers: 1 },
});

function slowSource({ source }: Plan): void {
  const { open } = source.spec;
  source.spec = {
    ...source.spec,
    async open(...given) {
      const opened = await open(...given);
      async function* read(...place: Parameters<typeof opened.read>) {
        for await (const entry of opened.read(...place)) yield await sleep(ROW_MS, entry);
      }
      return { shards: opened.shards, read, close: () => opened.close() };
    },
  };
}

function slowSink({ sink }: Plan): void {
  const { open } = sink.spec;
  const link = pLimit(1);
  sink.spec = {
    ...sink.spec,
    async open(...given) {
      const opened = await open(...given);
      async function stage(path: string, bytes: Uint8Array) {
        if (path.startsWith('train/part-')) await link(() => sleep(SLOW_MS / SHARDS));
        return opened.store.stage(path, bytes);
      }
      return { ...opened, store: { ...opened.store, stage } };
    },
  };
}

describe('the bottleneck that is named', { concurrency: true }, () => {
  const cases = [
    ['source', {}, slowSource, /Raise runtime.readers above 1/],
    ['slow', { decoderMs: ROW_MS }, () => {}, /Raise runtime.workers from 1|more CPUs/],
    ['sink', {}, slowSink, /partMegabytes/],
  ] as const;
  for (const [stage, delays, hamper, advice] of cases) {
    test(`is \`${stage}\` when that is slow`, async () => {
      const plan = await parsePipeline(JSON.stringify(pipeline(delays)), 'test.yaml');
      hamper(plan);
      const { written, bottleneck } = await runPlan(plan, { device: 'cpu' });
      assert.deepEqual([written, bottleneck?.stage], [SHARDS * ROWS, stage]);
      assert.match(bottleneck!.advice, advice);
    });
  }

  test('is the encoder when that is slow, in the text and in the JSON', async () => {
    const file = pipelineFile(pipeline({ encoderMs: ROW_MS }));
    const { summary, stderr } = await wavemill(['run', file, '--json', '--device=cpu']);
    assert.equal(summary.bottleneck?.stage, 'sum');
    assert.deepEqual(
      summary.stages?.map(({ stage }) => stage),
      ['source', 'decode', 'slow', 'sum', 'sink'],
    );
    assert.match(stderr, /^Bottleneck: sum\. .*GPU with --device/m);
  });
});

test('time is shared out among workers and stages, and the recent bottleneck follows a change', () => {
  let time = 0;
  const shards = [0, 1, 2].map((index) => ({ index }));
  const workers = { stages: ['decode', 'encode'], place: '', workers: 2, remedy: () => ({ advice: '' }) };
  const specs = [sourceStation({ shards, readers: 2, limit: Infinity }), workers, sinkStation('tables')];
  const line = new Line(specs, () => time);
  const [source, pool] = line.stations;
  const pass = (seconds: number) => {
    for (const end = time + seconds; time < end; line.recent()) time++;
  };

  source!.set({ working: 1 });
  pool!.set({ loading: 2 });
  pass(10);
  assert.equal(line.recent().bottleneck, undefined);
  source!.set({ working: 0, blocked: true });
  pool!.set({ loading: 0, working: 2 });
  pass(100);
  assert.equal(line.recent().bottleneck, undefined);
  pool!.weigh([1, 3]);
  assert.equal(line.recent().bottleneck?.stage, 'encode');

  source!.set({ working: 1 });
  pool!.set({ working: 1 });
  pass(40);
  assert.deepEqual(line.times(), [
    { stage: 'source', busy: 50, starved: 0, blocked: 100 },
    { stage: 'decode', busy: 30, starved: 20, blocked: 0 },
    { stage: 'encode', busy: 90, starved: 20, blocked: 0 },
    { stage: 'sink', busy: 0, starved: 150, blocked: 0 },
  ]);
  assert.equal(line.overall().bottleneck?.stage, 'encode');
  assert.equal(line.recent().bottleneck?.advice, 'Raise runtime.readers above 2');
  line.noteThrottling('source', 20);
  assert.match(line.recent().bottleneck!.advice, /throttling/);
});
