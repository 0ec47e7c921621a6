// A real Prometheus and Pushgateway, set up from deploy/, watch two tasks of a live run.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type TestContext, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse, stringify } from 'yaml';
import { makeCorpus } from '../support/corpus.js';
import { repoPath, tempFolder } from '../support/files.js';
import { until } from '../support/run.js';
import { Scenario } from '../support/scenario.js';

const deployed = (path: string) => repoPath(`deploy/${path}`);
const read = (path: string) => parse(readFileSync(deployed(path), 'utf8'));

/** Starts a server on a free port, and returns its address. */
function daemon(t: TestContext, command: string, args: string[]): Promise<string> {
  const child = spawn(command, ['--web.listen-address=127.0.0.1:0', ...args], { stdio: ['ignore', 'ignore', 'pipe'] });
  const closed = once(child, 'close');
  t.after(() => child.kill('SIGKILL') && closed);
  let said = '';
  return new Promise((resolve, reject) => {
    child.stderr.on('data', (text) => {
      said += text;
      const address = /Listening on.*address=(127\.0\.0\.1:[1-9]\d*)\s/.exec(said)?.[1];
      if (address) resolve(address);
    });
    closed.then(() => reject(new Error(said)), reject);
  });
}

test('promtool passes the configuration, the rules and their tests', () => {
  execFileSync('promtool', ['check', 'config', deployed('prometheus/prometheus.yml')]);
  execFileSync('promtool', ['test', 'rules', deployed('prometheus/rules.test.yml')]);
});

test('every query of the dashboard has data for a scraped task and for a pushed one', async (t) => {
  const corpus = makeCorpus('tar', 2, 1500, { flaws: 0.3, samples: 16_000 });
  const scenario = await Scenario.create({ corpus, place: 'http', sink: 'arrow' });
  t.after(() => scenario.close());
  const gateway = await daemon(t, 'prometheus-pushgateway', ['--persistence.file=']);
  const options = { delayMs: 100, partMegabytes: 0.001, runtime: { workers: 1 } };
  const tasks = ['--metrics-port=0', `--push-gateway=http://${gateway}`].map((flag, index) =>
    scenario.start(options, [flag, `--shard=${index}/2`], { WAVEMILL_RETRY_SCALE: '0.02' }),
  );
  const stopTasks = () => Promise.all(tasks.map(({ child, done }) => child.kill() && done));
  t.after(stopTasks);
  const [url] = await tasks[0]!.says(/http:\S+metrics/);

  const folder = tempFolder();
  const config = read('prometheus/prometheus.yml');
  config.global = { scrape_interval: '500ms', evaluation_interval: '500ms' };
  config.rule_files = config.rule_files.map((file: string) => deployed(`prometheus/${file}`));
  for (const [i, target] of [new URL(url).host, gateway].entries()) {
    config.scrape_configs[i].static_configs[0].targets = [target];
  }
  writeFileSync(join(folder, 'config.yml'), stringify(config));
  const server = await daemon(t, 'prometheus', [
    `--config.file=${folder}/config.yml`,
    `--storage.tsdb.path=${folder}/data`,
  ]);

  async function query(expression: string): Promise<{ metric: Record<string, string>; value: [number, string] }[]> {
    const response = await fetch(`http://${server}/api/v1/query?${new URLSearchParams({ query: expression })}`);
    if (response.status === 503) return [];
    const { status, error, data } = (await response.json()) as { status: string; error: string; data: { result: [] } };
    assert.equal(status, 'success', `${expression}: ${error}`);
    return data.result;
  }
  const hasData = async (expression: string) =>
    (await query(expression)).some(({ value }) => Number.isFinite(Number(value[1])));

  // Only a retry that comes after the first scrape is an increase.
  await until(async () => (await query('wavemill_running')).length === 2);
  scenario.web.fail(...['d0', 'd1'].map((match) => ({ kind: 'throttle' as const, match })));
  await scenario.web.close();
  await scenario.web.listen();

  const { panels, templating } = read('grafana/dashboards/wavemill.json');
  const expressions: string[] = panels.flatMap(({ targets = [] }) => targets.map(({ expr }) => expr));
  const fill = (expression: string, task: string) =>
    expression.replaceAll('$run', 'out').replaceAll('$task', task).replaceAll('$__rate_interval', '1m');
  assert.ok(expressions.length >= 25);
  let missing = expressions.flatMap((expression) => ['0', '1', '.*'].map((task) => fill(expression, task)));
  for (const deadline = Date.now() + 60_000; missing.length > 0 && Date.now() < deadline; await sleep(500)) {
    const found = await Promise.all(missing.map(hasData));
    missing = missing.filter((_, i) => !found[i]);
  }
  assert.deepEqual(missing, []);

  for (const variable of templating.list.slice(1)) {
    const [, series, label] = /^label_values\((.*), (\w+)\)$/.exec(fill(variable.query, ''))!;
    const values = new Set((await query(series!)).map(({ metric }) => metric[label!]));
    assert.deepEqual([...values].sort(), label === 'run' ? ['out'] : ['0', '1']);
  }
  await until(async () => (await query('wavemill_bottleneck{stage="sum"} == 1')).length === 2);
  await until(() => hasData('ALERTS{alertname="WavemillRejectRate", run="out"}'));
  for (const name of readFileSync(deployed('prometheus/rules.yml'), 'utf8').match(/wavemill_\w+/g)!) {
    assert.ok(await hasData(name), name);
  }
  execFileSync('promtool', ['check', 'metrics'], { input: await (await fetch(url)).text() });

  await stopTasks();
  await until(() => hasData('wavemill_running{task="1"} == 0'));
});
