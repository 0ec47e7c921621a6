import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import { pipelineFile, start, wavemill } from '../support/cli.js';
import { makeRows, pickCounts, SUM_STAGE } from '../support/corpus.js';
import { tempFolder } from '../support/files.js';
import { filesIn, rejectsOf, writeFiles } from '../support/output.js';
import { seeded } from '../support/random.js';
import { runHere, until } from '../support/run.js';
import { shipped, speakerModel } from './support.js';

const datasetIn = (folder: string) =>
  [...filesIn(folder)]
    .filter(([path]) => !/^(\.wavemill\+|rejects\/)/.test(path))
    .map(([path, bytes]) => `${path} ${crc32(bytes)}`)
    .sort();
const rejectedIn = (folder: string) => rejectsOf(filesIn(folder)).map(({ id }) => id);

/** Kills the job among its commits up to `kills` times, and then asserts that it ends as an undisturbed one does. */
export async function tacotron2Chaos({ seed, kills }: { seed: number; kills: number }): Promise<void> {
  const random = seeded(seed);
  const input = tempFolder();
  for (const speaker of ['ann', 'bo', 'cy']) {
    for (const { row } of makeRows(speaker, 20 * kills, { seed: random() * 1e9, flaws: 0.1, samples: 400 })) {
      writeFiles(input, [
        [`${speaker}/${row.id}.wav`, row.audio as Uint8Array],
        [`${speaker}/${row.id}.txt`, String(row.text)],
      ]);
    }
  }
  const [calm, output, model] = [join(tempFolder(), 'out'), join(tempFolder(), 'out'), speakerModel()];
  const into = (output: string) =>
    shipped({ vars: { output, model }, source: { folder: { path: input, shardClips: 10 } } });
  const expected = await runHere(into(calm));

  const slowed = into(output);
  slowed.stages.push({ [SUM_STAGE]: { delayMs: 4 } });
  const file = pipelineFile({ ...slowed, runtime: { workers: 1, checkpointSeconds: 0.05 } });
  const commits = () =>
    existsSync(output) ? readdirSync(output).filter((name) => name.startsWith('.wavemill+records+')).length : 0;
  let killed = 0;
  for (let round = 0; round < kills; round++) {
    const before = commits();
    const { child, done } = start(['run', file, '--device=cpu']);
    await until(() => commits() > before || child.exitCode !== null);
    await sleep(random() * 10);
    child.kill('SIGKILL');
    if ((await done).code === null) killed++;
  }
  const { code, stderr, summary } = await wavemill(['run', file, '--device=cpu', '--json']);
  assert.equal(code, 0, stderr);
  assert.ok(killed > 0 && expected.written > 40 * kills && expected.rejected > 0);
  assert.deepEqual(pickCounts(summary), pickCounts(expected));
  assert.deepEqual(datasetIn(output), datasetIn(calm));
  assert.deepEqual(rejectedIn(output), rejectedIn(calm));
  assert.equal((await wavemill(['verify', output])).code, 0);
}
