// The stages here only pretend to use the devices that they are given, so no GPU is needed.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import type { Clip } from '../../src/core/clip.js';
import type { Device } from '../../src/core/context.js';
import { CPU } from '../../src/core/context.js';
import { parsePipeline } from '../../src/pipeline/load.js';
import { segmentStation } from '../../src/runtime/metrics/remedies.js';
import { prepareStages } from '../../src/runtime/prepare.js';
import { processRows } from '../../src/runtime/process.js';
import { Session } from '../../src/runtime/session.js';
import { describePlace, planSegments } from '../../src/runtime/workers/segments.js';
import { makeRows, SUM_STAGE } from '../support/corpus.js';
import { repoPath, tempFolder } from '../support/files.js';
import { seriesOf } from '../support/series.js';
import { writeShard } from '../support/shards.js';

const GPU_STAGE = repoPath('dist/test/support/stages/gpu.js');
const gpus = (count: number): Device[] => Array.from({ length: count }, (_, index) => ({ provider: 'cuda', index }));
const known = makeRows('a', 40);
const files = await writeShard(
  join(tempFolder(), 'a.tar'),
  known.map(({ row }) => row),
);

async function open(options: object = {}) {
  const stages = [{ decode: {} }, { [GPU_STAGE]: options }, { [SUM_STAGE]: {} }];
  const pipeline = { source: { webdataset: { files } }, stages, sink: { arrow: { path: 'unused' } } };
  const plan = await parsePipeline(JSON.stringify(pipeline), 'test.yaml');
  const session = new Session({ device: 'cpu' });
  const { source } = await session.open(plan);
  return { session, source, stages: (await prepareStages(plan, session.context)).stages };
}

async function encode(devices: Device[], options?: object, cpus = 2) {
  const { session, source, stages } = await open(options);
  // Only a lone encoder gets two workers.
  stages[2]!.spec = { ...stages[2]!.spec, runs: 'anywhere' };
  const { metrics, stop } = session;
  const [clips, logs]: [Clip[], string[]] = [[], []];
  const segments = planSegments(stages, devices, 1, { cpus, memoryBytes: 2 ** 36 }).map((segment) => ({
    ...segment,
    batches: { seconds: 0.4, rows: 100, perWorker: 4 },
  }));
  try {
    for await (const { clip } of processRows(source, segments, {
      shards: [{ index: 0 }],
      readers: 1,
      limit: Infinity,
      consumer: 'program',
      keepAudio: false,
      unusedColumns: ['features'],
      metrics,
      signal: stop.signal,
      log: (line) => logs.push(line),
      onFailure: (_, error) => assert.fail(error),
    })) {
      if (clip) clips.push(clip);
    }
  } finally {
    await session.close();
  }
  assert.deepEqual(
    clips.map(({ id, columns }) => [id, columns.sum]),
    known.map(({ row, sum }) => [row.id, Int32Array.of(2 * sum)]),
  );
  return { clips, logs, metrics, used: [...new Set(clips.map(({ columns }) => columns.device))].sort() };
}

test('all GPUs take from one queue, and neither audio nor unused features come back', async () => {
  const { clips, used, logs, metrics } = await encode(gpus(2));
  assert.deepEqual([used, logs], [[0, 1], []]);
  for (const { audio, columns } of clips)
    assert.deepEqual([audio, Object.keys(columns)], [undefined, ['device', 'sum']]);
  const audio = await seriesOf(metrics, 'device_audio_seconds_total');
  const total = known.reduce((sum, { seconds }) => sum + seconds, 0);
  assert.ok(Math.abs(audio['cuda:0']! + audio['cuda:1']! - total) < 1e-9);
});

test('GPUs that crash or never start leave their batches, unspoilt, to the one that is left', async () => {
  const { used, logs, metrics } = await encode(gpus(3), { crash: [0], neverStart: [2] });
  assert.deepEqual(used, [1]);
  assert.match(
    logs.sort().join('\n'),
    /^A worker on cuda:0 is out of use.*process died.*\nA worker on cuda:2 is out of use.*out of memory$/,
  );
  const workers = await seriesOf(metrics, 'workers');
  assert.deepEqual(
    [0, 1, 2].map((index) => workers[`cuda:${index} failed`]),
    [1, 0, 1],
  );
});

test('a GPU has two workers where the cores allow, and both leave if it fails', async () => {
  const { used, metrics } = await encode(gpus(2), { neverStart: [0] }, 8);
  const workers = await seriesOf(metrics, 'workers');
  assert.deepEqual([used, workers['cuda:1 up'], workers['cuda:0 failed']], [[1], 2, 2]);
});

test('when the last GPU fails, so does the run', async () => {
  await assert.rejects(encode(gpus(2), { crash: [0, 1] }), /Stage gpu failed.*process died/);
});

test('workers are sized to the cores and memory, and the advice follows', async () => {
  const { session, stages } = await open();
  await session.close();
  const plan = (devices: Device[], cpus: number, gigabytes: number, workers?: number) =>
    planSegments(stages, devices, workers, { cpus, memoryBytes: gigabytes * 2 ** 30 });
  const places = (...given: Parameters<typeof plan>) => plan(...given).map(describePlace);
  assert.deepEqual(places(gpus(4), 32, 256), ['cpu (28 workers)', 'cuda:0,1,2,3']);
  assert.deepEqual(places(gpus(1), 128, 256), ['cpu (16 workers)', 'cuda:0']);
  assert.deepEqual(places(gpus(8), 8, 256), ['cpu (4 workers)', 'cuda:0,1,2,3,4,5,6,7']);
  assert.deepEqual(places(gpus(1), 16, 2), ['cpu (4 workers)', 'cuda:0']);
  assert.deepEqual(places([CPU], 16, 8), ['cpu (4 workers)']);

  const setting = (stage: string, ...given: Parameters<typeof plan>) =>
    segmentStation(plan(...given).find(({ steps }) => steps.some(({ label }) => label === stage))!).remedy(stage, {
      throttled: false,
      mainThreadFull: false,
    }).setting;
  assert.equal(setting('decode', gpus(1), 128, 256), 'runtime.workers');
  assert.equal(setting('decode', gpus(4), 32, 256), '--shard');
  assert.equal(setting('sum', gpus(4), 32, 256), '--device');
  assert.equal(setting('sum', [CPU], 16, 256, 2), 'runtime.workers');
  assert.equal(setting('sum', [CPU], 16, 256), '--device');
});
