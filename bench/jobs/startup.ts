// The commands that should answer at once: --help, and `check` of each shipped pipeline on input from disk.
import { readdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { repoPath } from '../../test/support/files.js';
import type { Job } from '../bench.js';
import { record, rowsOf, USUAL_LENGTHS, writeInput } from '../front/inputs.js';
import { CLI, timeNode } from '../front/measure.js';
import { table } from '../table.js';

const RUNS = 7;
const CLIPS = 100;

async function median(args: string[]): Promise<string> {
  const times: number[] = [];
  while (times.length < RUNS) times.push((await timeNode([CLI, ...args]))[1]);
  return `${times.sort((a, b) => a - b)[(RUNS - 1) / 2]!.toFixed(2)} s`;
}

export default (async () => {
  const rows = rowsOf(await record('mp3', USUAL_LENGTHS), CLIPS);
  const { folder } = await writeInput('folder', rows);
  writeFileSync(
    join(folder, 'index.csv'),
    ['file', ...rows.map(({ id, speaker }) => `${speaker}/${id}.mp3`)].join('\n'),
  );
  const inputs: Record<string, string> = {
    emova: join(folder, 'index.csv'),
    indextts2: join(folder, 'manifest.jsonl'),
    tacotron2: folder,
  };
  const tar = join((await writeInput('tar', rows)).folder, '*.tar');

  const times: Record<string, string> = { '`--help`': await median(['--help']) };
  for (const name of readdirSync(repoPath('pipelines')).map((file) => basename(file, '.yaml'))) {
    times[`\`check ${name}\``] = await median(['check', name, `--set=input=${inputs[name] ?? tar}`]);
  }
  return `The median of ${RUNS} runs, on ${CLIPS} clips.\n\n${table(Object.keys(times), [Object.values(times)])}`;
}) satisfies Job;
