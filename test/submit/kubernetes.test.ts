import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseAllDocuments } from 'yaml';
import { awaitJob } from '../../src/submit/await-job.js';
import { pipelineFile } from '../support/cli.js';
import { serveFiles } from '../support/file-server.js';
import { tempFolder } from '../support/files.js';
import { writeFiles } from '../support/output.js';
import { until } from '../support/run.js';
import { AWKWARD, KUBERNETES, SIGNED, submitTo } from './support.js';

const parsed = (text: string) => parseAllDocuments(text, { version: '1.1' }).map((document) => document.toJS());

test('creates an Indexed Job and its finalizing Job, with every secret in a Secret and nowhere else', async () => {
  const args = ['emilia-mimi', ...KUBERNETES, '--gpus', '1', '--volume', 'speech:/data', '--env', 'HF_TOKEN'];
  args.push('--set', `input=${SIGNED}`, '--set', `output=${AWKWARD}`, '--namespace', 'no');
  const env = { HF_TOKEN: 'token-s3cr3t' };
  const { code, stdout, stderr, calls } = await submitTo('kubectl', args, env);
  assert.equal(code, 0, stderr);
  assert.deepEqual(
    calls().map(({ args }) => args.join(' ')),
    ['create --dry-run=server -f -', 'create -f -'],
  );
  const objects = parsed(calls()[1]!.input);
  const secret = objects.find(({ kind }) => kind === 'Secret');
  const others = objects.filter((object) => object !== secret);
  assert.doesNotMatch(JSON.stringify(others) + stdout + stderr, /s3cr3t/);
  assert.ok(objects.every(({ metadata }) => metadata.namespace === 'no'));

  const [tasks, finalize] = objects.filter(({ kind }) => kind === 'Job');
  // As the kubelet expands them.
  const argsOf = (job: typeof tasks) =>
    job.spec.template.spec.containers[0].args.map((arg: string) =>
      arg.replaceAll(/\$\$|\$\((.*?)\)/g, (_, name) => (name ? secret.stringData[name] : '$')),
    );
  const common = ['/etc/wavemill/pipeline.yaml', `--set=input=${SIGNED}`, `--set=output=${AWKWARD}`];
  assert.deepEqual(argsOf(tasks), ['run', ...common, '--shard=auto', '--device=cuda']);
  assert.deepEqual(argsOf(finalize), ['finalize', ...common]);
  assert.deepEqual(finalize.spec.template.spec.initContainers[0].args, ['await-job', tasks.metadata.name]);
  assert.equal(secret.stringData.HF_TOKEN, env.HF_TOKEN);

  const dry = await submitTo('kubectl', [...args, '--dry-run'], env);
  const renamed = dry.stdout.replaceAll(parsed(dry.stdout)[0].metadata.name, tasks.metadata.name);
  assert.deepEqual([parsed(renamed), dry.calls()], [others, []]);
  assert.doesNotMatch(dry.stdout, /s3cr3t/);
});

test('a pipeline file with a secret in it, even a folded one, travels in the Secret', async () => {
  const text =
    'source:\n  shards:\n    files: "https://me:\\\n      s3cr3t@files.invalid/a.tar"\nsink: { hub: { repo: a/b } }\n';
  const { stdout, stderr } = await submitTo('kubectl', [
    pipelineFile(text),
    ...KUBERNETES,
    '--secret',
    'hub',
    '--dry-run',
  ]);
  assert.match(stdout, /^# Not shown: the Secret .*, with pipeline.yaml$/m, stderr);
  assert.doesNotMatch(stdout, /s3cr3t|ConfigMap/);
});

test('refuses what would fail in the pods, or be lost with them', async () => {
  const cases: [string[], RegExp][] = [
    [['--volume', 'speech:/data', '--set', 'output=/data/../tmp'], /would be lost with the pods/],
    [['--set', 'output=hf://datasets/me/codes'], /need a token/],
    [['--env', 'HF_TOKEN=s3cr3t'], /--env HF_TOKEN: give only a variable's name/],
    [['--volume', '/data'], /CLAIM:\/path/],
  ];
  for (const [args, message] of cases) {
    const { code, stderr, calls } = await submitTo('kubectl', ['emilia-mimi', ...KUBERNETES, ...args]);
    assert.match(stderr, message);
    assert.deepEqual([code, calls()], [2, []]);
  }
});

test('waits through an outage until the Job has ended, well or not', async (t) => {
  process.env.WAVEMILL_RETRY_SCALE = '0.0005';
  const jobs = new Map<string, Uint8Array>();
  const set = (...conditions: object[]) =>
    jobs.set('apis/batch/v1/namespaces/speech/jobs/mill', Buffer.from(JSON.stringify({ status: { conditions } })));
  const api = await serveFiles(jobs, { require: { authorization: 'Bearer abc' } });
  t.after(() => api.close());
  const account = writeFiles(tempFolder(), Object.entries({ namespace: 'speech', token: 'abc\n' }));
  const logs: string[] = [];
  const wait = () => awaitJob('mill', { url: api.url, account }, (line) => logs.push(line));

  set({ type: 'Suspended', status: 'True' }, { type: 'Complete', status: 'False' });
  api.fail({ kind: 'error', times: 2 });
  const waiting = wait();
  await until(() => api.requests.length > 4);
  set({ type: 'FailureTarget', status: 'True' }, { type: 'Failed', status: 'True' });
  assert.equal(await waiting, 'failed');
  assert.match(logs.join(), /^Cannot read the Job mill: .* 503; trying again$/);
  set({ type: 'Complete', status: 'True' });
  assert.equal(await wait(), 'complete');
  jobs.clear();
  assert.equal(await wait(), 'gone');
});
