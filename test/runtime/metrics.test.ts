import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { type TestContext, test } from 'node:test';
import { Metrics } from '../../src/runtime/metrics/metrics.js';
import type { Journal } from '../../src/runtime/output/records.js';
import { pipelineFile, wavemill } from '../support/cli.js';
import { countsOf, makeCorpus, packCorpus, RATE, sumPipeline } from '../support/corpus.js';
import { serveFiles } from '../support/file-server.js';
import { tempFolder } from '../support/files.js';
import { filesIn, writeFiles } from '../support/output.js';
import { runHere } from '../support/run.js';
import { seriesOf } from '../support/series.js';

process.env.WAVEMILL_RETRY_SCALE = '0.01';
const corpus = makeCorpus('tar', 3, 20, { flaws: 0.2 });
const packed = await packCorpus(corpus);
const total = (numbers: number[]) => numbers.reduce((sum, number) => sum + number, 0);

test('the series agree with the input, the server and the output', async (t) => {
  const server = await serveFiles(packed);
  t.after(() => server.close());
  server.fail({ kind: 'throttle', times: 2, headers: { 'retry-after': '3' } }, { kind: 'error' });
  const [path, metrics] = [tempFolder(), new Metrics()];
  await runHere(
    sumPipeline(
      [...corpus.keys()].map((name) => `${server.url}/${name}`),
      { arrow: { path } },
    ),
    { metrics },
  );
  const series = (name: string) => seriesOf(metrics, name);
  const near = (actual: number | undefined, expected: number) =>
    assert.ok(Math.abs(actual! - expected) < 1e-3, `${actual} is not ${expected}`);

  const seconds = total([...corpus.values()].flat().map(({ fate, seconds }) => (fate === 'written' ? seconds : 0)));
  const stored = [...filesIn(path)];
  const journals: Journal[] = stored.flatMap(([name, bytes]) =>
    name.includes('records/') ? JSON.parse(Buffer.from(bytes).toString()) : [],
  );
  near((await series('audio_seconds_total')).sink, seconds);
  const bytes = await series('bytes_total');
  near(bytes.decode, seconds * RATE * 4);
  assert.equal(bytes.sum, bytes.decode! + 4 * countsOf(corpus).written);
  assert.equal(
    bytes.sink,
    total(stored.map(([name, file]) => (/^(train|rejects)\/part/.test(name) ? file.length : 0))),
  );
  const retries = await series('http_retries_total');
  assert.deepEqual([retries['source throttled'], retries['source server'], total(Object.values(retries))], [2, 1, 3]);
  near((await series('http_wait_seconds_total'))['source throttled'], 2 * 3 * 0.01);
  assert.deepEqual(await series('shards'), { total: 3, done: 3, failed: 0 });
  assert.deepEqual(await series('commits_total'), { '': journals.length });
  assert.deepEqual([await series('progress_ratio'), await series('running')], [{ '': 1 }, { '': 0 }]);
  assert.deepEqual(await series('queue_fill_ratio'), { filter: 0, decode: 0, sink: 0 });

  const { values } = await metrics.latency.get();
  const busy = values.find(({ metricName, labels }) => metricName?.endsWith('_sum') && labels.stage === 'decode');
  near(total(journals.map(({ stageSeconds }) => stageSeconds!.decode!)), busy!.value);
});

async function pushTo(t: TestContext, status: number, args: string[]) {
  const pushes: { request: IncomingMessage; body: string }[] = [];
  const server = createServer(async (request, response) => {
    pushes.push({ request, body: await text(request) });
    response.writeHead(status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  const gateway = `http://me:open%20sesame@127.0.0.1:${(server.address() as AddressInfo).port}/behind/`;
  const pipeline = sumPipeline(`${writeFiles(tempFolder(), packed)}/*/*.tar`, {
    dataset: { to: join(tempFolder(), 'tokens') },
  });
  const { code, stderr } = await wavemill(['run', pipelineFile(pipeline), `--push-gateway=${gateway}`, ...args]);
  assert.equal(code, 0, stderr);
  assert.doesNotMatch(stderr, /sesame/);
  return { pushes, stderr };
}

test('a task pushes under its run and number, the last time after it has ended', async (t) => {
  const { request, body } = (await pushTo(t, 200, ['--shard=1/3'])).pushes.at(-1)!;
  assert.deepEqual(
    [request.method, request.url, request.headers.authorization],
    [
      'PUT',
      `/behind/metrics/job/wavemill/run@base64/${btoa('tokens')}/task@base64/MQ`,
      `Basic ${btoa('me:open sesame')}`,
    ],
  );
  assert.match(body, /^wavemill_running\{run="tokens",task="1"\} 0$/m);
  for (const line of body.match(/^\w.*/gm)!) assert.match(line, /^wavemill_(?=.*run="tokens")(?=.*task="1")/);
});

test('a gateway that refuses costs one line, and a wrong address is a usage error', async (t) => {
  const { pushes, stderr } = await pushTo(t, 500, ['--run-name=a/"b"']);
  assert.ok(pushes.length > 1 && pushes[0]!.body.includes('run="a/\\"b\\""'));
  assert.equal(stderr.match(/Cannot push metrics to .*500/g)?.length, 1);
  assert.equal((await wavemill(['run', 'emilia-mimi', '--metrics-port=0', '--push-gateway=gateway:9091'])).code, 2);
});
