import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { describe, test } from 'node:test';
import { promisify } from 'node:util';
import { pack } from 'tar-stream';
import { pipelineFile } from '../support/cli.js';
import { makeCorpus, makeRows } from '../support/corpus.js';
import { serveFiles } from '../support/file-server.js';
import { repoPath, tempFolder } from '../support/files.js';
import { until } from '../support/run.js';
import { OUTPUT_REPO, Scenario } from '../support/scenario.js';
import { filesOfRow } from '../support/shards.js';

async function writeTar(path: string, clips: number): Promise<void> {
  const rows = makeRows('a', 100, { samples: 1200 });
  const tar = pack();
  const written = pipeline(tar as AsyncIterable<Uint8Array>, createWriteStream(path));
  for (let i = 0; i < clips; i++) {
    for (const [name, content] of filesOfRow({ ...rows[i % 100]!.row, id: `clip${i}` })) {
      await new Promise((done) => tar.entry({ name }, content, done));
    }
  }
  tar.finalize();
  await written;
}

// Both spend most of their time waiting.
describe('at scale', { concurrency: true }, () => {
  test('behind a slow sink, 100,000 clips take under 500 MB, and hardly more than a tenth of them', async (t) => {
    const folder = tempFolder();
    const server = await serveFiles(folder);
    t.after(() => server.close());
    async function memory(clips: number): Promise<{ peakMB: number; keptMB: number }> {
      await writeTar(join(folder, `${clips}.tar`), clips);
      const file = pipelineFile({
        source: { webdataset: { files: `${server.url}/${clips}.tar` } },
        stages: [{ decode: {} }, { resample: { rate: 24000 } }],
        sink: { arrow: { path: tempFolder() } },
        runtime: { workers: 2 },
      });
      const { stdout } = await promisify(execFile)(process.execPath, [
        '--expose-gc',
        repoPath('dist/test/support/slow-sink.js'),
        file,
        String(clips),
      ]);
      const summary = JSON.parse(stdout);
      assert.equal(summary.written, clips);
      t.diagnostic(`${clips} clips: ${Math.round(summary.peakMB)} MB at most, ${summary.keptMB.toFixed(1)} MB kept`);
      return summary;
    }
    const [small, large] = await Promise.all([memory(10_000), memory(100_000)]);
    // The short run ends before V8's heap has grown to its working size, so it is the live heap that shows a leak.
    assert.ok(large.peakMB < 500 && large.peakMB < 1.4 * small.peakMB, 'the peak');
    assert.ok(large.keptMB < 1.15 * small.keptMB, 'the live heap');
  });

  test('5,000 shards go from Hub to Hub in under 100 commits, and a resume reads only records', async (t) => {
    const scenario = await Scenario.create({
      corpus: makeCorpus('tar', 5000, 1, { samples: 50 }),
      place: 'hub',
      sink: 'hub',
    });
    t.after(() => scenario.close());
    const { hub } = scenario;
    const realWaits = { WAVEMILL_RETRY_SCALE: '1' };
    const first = scenario.start({}, [], realWaits);
    const { commits } = await until(() => hub.repo(OUTPUT_REPO) !== undefined).then(() => hub.repo(OUTPUT_REPO)!);
    for (const goal of [15, 30, 45, 55]) await until(() => commits.length >= goal);
    first.child.kill('SIGKILL');
    await first.done;

    const [before, started] = [hub.requests.length, performance.now()];
    const second = scenario.start({}, [], realWaits);
    await second.says(/Device/);
    t.diagnostic(
      `resumed after ${Math.round(performance.now() - started)} ms and ${hub.requests.length - before} requests`,
    );
    assert.ok(hub.requests.length - before < 150);
    assert.equal((await second.done).code, 0);
    t.diagnostic(`${commits.length} commits`);
    assert.ok(commits.length < 100);
    await scenario.finish();
  });
});
