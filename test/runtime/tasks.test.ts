import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { type TestContext, test } from 'node:test';
import { parseTask } from '../../src/runtime/task.js';
import { pipelineFile, wavemill } from '../support/cli.js';
import { assertHolds, countsOf, makeCorpus, pickCounts } from '../support/corpus.js';
import { until } from '../support/run.js';
import { Scenario, type Setting } from '../support/scenario.js';

async function setUp(t: TestContext, sink: Setting['sink'], shards = 5) {
  const corpus = makeCorpus('tar', shards, 30, { flaws: 0.1, samples: 8000 });
  const scenario = await Scenario.create({ corpus, place: 'http', sink });
  t.after(() => scenario.close());
  const task = (shard: string, delayMs = 0) =>
    scenario.start({ delayMs, partMegabytes: 0.0005, runtime: { workers: 1 } }, ['--shard', shard]);
  const finalize = () => wavemill(['finalize', pipelineFile(scenario.pipeline()), '--json'], { env: scenario.env });
  return { corpus, scenario, task, finalize };
}

for (const sink of ['arrow', 'hub'] as const) {
  test(`tasks share ${sink}: one is killed, and another number of them does what is missing`, async (t) => {
    const { corpus, scenario, task, finalize } = await setUp(t, sink);
    const [slow, ...quick] = [task('0/3', 2000), task('1/3'), task('2/3')];
    for (const { done } of quick) {
      const { summary, stderr } = await done;
      assert.equal(summary.status, 'unfinalized', stderr);
    }
    slow.child.kill('SIGKILL');
    await slow.done;

    const refused = await finalize();
    assert.equal(refused.code, 1);
    assert.match(refused.stderr, /2 of its 5 input shards are unfinished.*\n {2}d0\/shard.tar: .*\n {2}d3\/shard.tar/);
    assert.ok(!scenario.output.has('dataset_dict.json'));

    scenario.web.requests.length = 0;
    for (const { code, stderr } of await Promise.all([task('0/2').done, task('1/2').done]))
      assert.equal(code, 0, stderr);
    const fetched = scenario.web.requests
      .filter(({ headers }) => headers.range !== 'bytes=0-0')
      .map(({ path }) => /d\d/.exec(path)![0]);
    assert.deepEqual(new Set(fetched), new Set(['d0', 'd3']));
    const { summary } = await finalize();
    assert.deepEqual([summary.status, pickCounts(summary)], ['complete', countsOf(corpus)]);
    assertHolds(scenario.output, corpus);
    assert.equal((await wavemill(['verify', scenario.location], { env: scenario.env })).code, 0);
  });

  test(`in ${sink}, tasks of two counts at once do no harm`, async (t) => {
    const { scenario, task } = await setUp(t, sink, 2);
    const first = task('0/2', 100);
    await until(() => scenario.output.has('wavemill/run.json'));
    const results = await Promise.all([task('0/3', 100).done, first.done]);
    assert.match(results.map(({ stderr }) => stderr).join(), /Another wavemill process is writing/);
    await scenario.finish();
  });
}

test('finalize starts no output, and a task without inputs succeeds', async (t) => {
  const { scenario, task, finalize } = await setUp(t, 'arrow', 1);
  assert.match((await finalize()).stderr, /No task has written to/);
  assert.ok(!existsSync(scenario.folder));
  assert.equal((await task('1/2').done).code, 0);
});

test('--shard is read from the command line or the scheduler', () => {
  assert.deepEqual(parseTask('2/8'), { index: 2, count: 8 });
  const slurm = { SLURM_ARRAY_TASK_ID: '4', SLURM_ARRAY_TASK_MIN: '1', SLURM_ARRAY_TASK_COUNT: '4' };
  assert.deepEqual(parseTask('auto', slurm), { index: 3, count: 4 });
  assert.deepEqual(parseTask('auto', { JOB_COMPLETION_INDEX: '0', WAVEMILL_TASKS: '2' }), { index: 0, count: 2 });
  assert.throws(() => parseTask('8/8'), /from 0 to N-1/);
  assert.throws(() => parseTask('auto', {}), /needs a Slurm array/);
});
