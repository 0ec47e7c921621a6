import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { type TestContext, test } from 'node:test';
import { parse } from 'yaml';
import { pipelineFile, start, wavemill } from '../support/cli.js';
import { makeCorpus, sumPipeline } from '../support/corpus.js';
import { tempFolder } from '../support/files.js';
import { TOKENS } from '../support/hub-server.js';
import { rowsOf } from '../support/output.js';
import { until } from '../support/run.js';
import { OUTPUT_REPO, Scenario, type Setting } from '../support/scenario.js';

async function setUp(t: TestContext, { shards = 3, rows = 20, samples = 800, place = 'hub' as Setting['place'] } = {}) {
  const corpus = makeCorpus('tar', shards, rows, { flaws: 0.2, samples });
  const scenario = await Scenario.create({ corpus, place, sink: 'hub' });
  t.after(() => scenario.close());
  const card = () => Buffer.from(scenario.output.get('README.md')!).toString();
  const commitRequests = () => scenario.hub.requests.filter(({ path }) => path.includes('/commit/'));
  return { scenario, hub: scenario.hub, card, commitRequests };
}

test('Hub to Hub makes a private repository and writes nothing to the disk', async (t) => {
  const { scenario, hub } = await setUp(t);
  const disk = tempFolder();
  const env = { ...scenario.env, HOME: disk, TMPDIR: disk, XDG_CACHE_HOME: disk, HF_HOME: disk, HF_HUB_CACHE: disk };
  assert.equal((await wavemill(['run', pipelineFile(scenario.pipeline())], { env, cwd: disk })).code, 0);
  assert.deepEqual(readdirSync(disk), []);
  assert.equal(hub.repo(OUTPUT_REPO)!.options.private, true);
  await scenario.finish();
});

test('twenty shards get through a quota of one commit a window, in few commits', async (t) => {
  const { scenario, hub, commitRequests } = await setUp(t, { shards: 20 });
  hub.options.commitQuota = { commits: 1, windowMs: 800 };
  await scenario.finish();
  assert.ok(commitRequests().some(({ status }) => status === 429));
  assert.ok(commitRequests().filter(({ status }) => status === 200).length < 12);
});

test('commits that land but are answered with 500 are not repeated', async (t) => {
  const { scenario, hub, commitRequests } = await setUp(t);
  hub.lostCommitAnswers = Infinity;
  await scenario.finish();
  assert.deepEqual(new Set(commitRequests().map(({ status }) => status)), new Set([500]));
  assert.equal(commitRequests().length, scenario.commits + 3);
});

test('the card keeps what the user wrote, before and during the run', async (t) => {
  const { scenario, hub, card } = await setUp(t, { rows: 100, samples: 8000 });
  const front = 'license: cc-by-4.0 # checked\nconfigs:\n- config_name: mine\n  data_files: x.csv';
  const repo = hub.add(OUTPUT_REPO, { 'README.md': `---\n${front}\n---\n# My codes\n` });
  const { done } = scenario.start({ delayMs: 5, partMegabytes: 0.001 });
  await until(() => scenario.commits > 0);
  repo.write({ 'README.md': `${card()}\nAdded meanwhile.\n` });
  const { summary } = await done;
  await scenario.finish();
  const metadata = parse(card().split('---\n')[1]!);
  assert.deepEqual(
    metadata.configs.map((config: { config_name: string }) => config.config_name),
    ['default', 'mine'],
  );
  assert.equal(metadata.dataset_info[0].splits[0].num_examples, summary.written);
  assert.match(
    card(),
    /cc-by-4.0 # checked.*# My codes\n.*\| 3 \| 300 \|.*hf:\/\/datasets\/me\/speech.*Added meanwhile/s,
  );
  assert.equal(card().split('Made with wavemill').length, 2);
  assert.equal(repo.options.private, undefined);
});

test('a repository that holds other data is left untouched', async (t) => {
  const { scenario, hub, commitRequests } = await setUp(t);
  hub.add(OUTPUT_REPO, { 'data/train.parquet': 'precious' });
  const { code, stderr } = await scenario.start().done;
  assert.match(stderr, /holds other data.*\n {2}data\/train.parquet/);
  assert.deepEqual([code, commitRequests().length], [1, 0]);
});

test('of two processes on one repository, one stops and no row is doubled', async (t) => {
  const { scenario } = await setUp(t, { rows: 100, samples: 8000 });
  const both = [0.001, 0.0017].map((partMegabytes) => scenario.start({ delayMs: 10, partMegabytes }).done);
  const [winner, loser] = (await Promise.all(both)).sort((a, b) => a.code! - b.code!);
  assert.deepEqual([winner!.code, loser!.code], [0, 1]);
  assert.match(loser!.stderr, /Another wavemill process/);
  await scenario.finish();
});

test('Ctrl-C commits at once what would have waited for its group', async (t) => {
  const { scenario, hub } = await setUp(t, { rows: 200, samples: 8000 });
  const { child, done } = scenario.start({ delayMs: 20, partMegabytes: 0.001 }, [], { WAVEMILL_RETRY_SCALE: '1' });
  await until(() => hub.requests.some(({ method }) => method === 'PUT'));
  child.kill('SIGINT');
  const { code, summary } = await done;
  assert.deepEqual([code, scenario.commits], [130, 1]);
  assert.equal(rowsOf(scenario.output).length, summary.written);
  await scenario.finish();
});

test('no secret reaches logs, metrics, rejects or the output, and the token stays with the Hub', async (t) => {
  const { scenario, hub } = await setUp(t, { place: 'http', rows: 60 });
  scenario.web.options.require = { 'x-key': 'header-secret' };
  scenario.web.fail({ kind: 'error', match: 'd2/', times: Infinity });
  const pipeline = sumPipeline([], { hub: { repo: OUTPUT_REPO } }, { delayMs: 10 });
  const files = `${scenario.web.url.replace('//', '//user:password-secret@')}/d{0..2}/shard.tar?sig=query-secret`;
  const file = pipelineFile({ ...pipeline, source: { webdataset: { files, headers: { 'X-Key': { env: 'KEY' } } } } });
  const env = { ...scenario.env, KEY: 'header-secret' };
  const running = start(['run', file, '--json', '--metrics-port=0'], { env });
  const [url] = await running.says(/http:\S+metrics/);
  await running.says(/Device/);
  const metrics = await (await fetch(url)).text();
  const run = await running.done;
  const check = await wavemill(['check', file], { env });
  assert.ok(run.summary.rejected > 0 && run.summary.shards.failed.length === 1, run.stderr);
  const stored = [...scenario.output].map(([path, bytes]) => path + Buffer.from(bytes));
  for (const text of [metrics, run.stdout, run.stderr, check.stdout, check.stderr, ...stored]) {
    assert.doesNotMatch(text, new RegExp(`-secret|signature=|${TOKENS.write}`));
  }
  const elsewhere = [...scenario.web.requests, ...hub.requests.filter(({ storage }) => storage)];
  assert.ok(elsewhere.every(({ headers }) => !headers.authorization?.includes(TOKENS.write)));
});
