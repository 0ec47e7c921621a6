import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pipelineFile, wavemill } from '../support/cli.js';
import { assertHolds, makeCorpus, packCorpus, sumPipeline } from '../support/corpus.js';
import { serveFiles } from '../support/file-server.js';
import { tempFolder } from '../support/files.js';
import { filesIn, rejectsOf, rowsOf } from '../support/output.js';
import { until } from '../support/run.js';
import { startSlurm } from './slurm-cluster.js';

test('on a real Slurm, a task that is killed and submitted again leaves the rows of a single run', async (t) => {
  const corpus = makeCorpus('tar', 6, 200, { flaws: 0.1 });
  const web = await serveFiles(await packCorpus(corpus));
  t.after(() => web.close());
  const slurm = await startSlurm();
  t.after(slurm.stop);

  const cwd = tempFolder();
  const pipeline = sumPipeline('${input}', { arrow: { path: '${output}' } }, { runtime: { checkpointSeconds: 0.2 } });
  const file = pipelineFile({ vars: { input: null, output: null }, ...pipeline });
  const sets = (output: string) => [`--set=input=${web.url}/d{0..5}/shard.tar?sig=s3cr3t`, `--set=output=${output}`];
  const output = `it's "$(out)" 100%`;
  const logs = join(cwd, '100% logs');
  const logOf = (id: string) => readFileSync(join(logs, `pipeline-finalize-${id}.log`), 'utf8');
  async function submit(tasks: number) {
    const args = ['--to=slurm', `--tasks=${tasks}`, '--cpus=1', `--logs=${logs}`];
    const { code, stdout, stderr } = await wavemill(['submit', file, ...sets(output), ...args], {
      cwd,
      env: slurm.env,
    });
    assert.equal(code, 0, stderr);
    const [, array, finalize] = /array (\d+).* job (\d+)/.exec(stdout)!;
    return { array: array!, finalize: finalize! };
  }

  // Task 1 gets half of its second input, and waits for the rest until it is killed.
  web.fail({ kind: 'stall', match: 'd4/', times: Infinity });
  const first = await submit(3);
  const train = join(cwd, output, 'train');
  await until(() => existsSync(join(train, 'part-000004-000000000.arrow')));
  await slurm.shows(/^1\n$/, 'squeue', '--noheader', '--array', '--format=%K', `--jobs=${first.array}`);
  assert.doesNotMatch(await slurm.run('scontrol', 'write', 'batch_script', first.array, '-'), /s3cr3t/);
  const [, pid] = /^(\d+) +\d+ +batch +0 +0/m.exec(await slurm.run('scontrol', 'listpids'))!;
  process.kill(Number(pid), 'SIGKILL');
  await slurm.drained();
  assert.match(await slurm.run('scontrol', 'show', 'job', `${first.array}_1`), /ExitCode=0:9/);
  assert.match(await slurm.run('scontrol', 'show', 'job', first.finalize), /JobState=FAILED/);
  assert.match(logOf(first.finalize), /d4\/shard.tar/);
  assert.ok(!existsSync(join(cwd, output, 'dataset_dict.json')));

  web.heal();
  web.requests.length = 0;
  const second = await submit(2);
  await slurm.drained();
  assert.match(logOf(second.finalize), /^Complete/m);
  // The others are only asked for their size, and the half-done input is not read from its start.
  const reads = web.requests.filter(({ bytes }) => bytes > 1);
  assert.deepEqual(
    reads.map(({ path }) => path),
    ['/d4/shard.tar'],
  );
  assert.match(reads[0]!.headers.range!, /^bytes=[1-9]/);
  assert.equal((await wavemill(['verify', output], { cwd })).code, 0);
  for (const name of readdirSync(logs)) assert.doesNotMatch(readFileSync(join(logs, name), 'utf8'), /s3cr3t/);

  assert.equal((await wavemill(['run', file, ...sets('single')], { cwd })).code, 0);
  const [shared, single] = [filesIn(join(cwd, output)), filesIn(join(cwd, 'single'))];
  assert.deepEqual([rowsOf(shared), rejectsOf(shared)], [rowsOf(single), rejectsOf(single)]);
  assertHolds(shared, corpus);
});
