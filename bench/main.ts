// Times whole commands on the same mp3 clips and cores: wavemill, the usual PyTorch script, and that script tuned.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { plainContext } from '../src/cli/output.js';
import { fetchModel } from '../src/io/models.js';
import { wavemill } from '../test/support/cli.js';
import { serveFiles } from '../test/support/file-server.js';
import { repoPath, tempFolder } from '../test/support/files.js';
import { filesIn, rowsOf } from '../test/support/output.js';
import { PYTHON, python } from '../test/support/python.js';

type Codes = Record<string, number[][]>;

const { values: flags } = parseArgs({
  options: {
    minutes: { type: 'string', default: '20' },
    speech: { type: 'string' },
    model: { type: 'string', default: 'kyutai/mimi' },
    device: { type: 'string', default: 'cpu' },
  },
});
const folder = tempFolder();
const tar = join(folder, 'corpus.tar');
const cores = availableParallelism();

async function timed<T>(name: string, work: () => Promise<T>): Promise<T & { name: string; seconds: number }> {
  console.error(`Running ${name}`);
  const start = performance.now();
  const result = await work();
  return { ...result, name, seconds: (performance.now() - start) / 1000 };
}

/** Runs the peer in some processes at once. */
async function peer(processes: number, env: NodeJS.ProcessEnv): Promise<{ rows: Codes; loopSeconds: number }> {
  const results = await Promise.all(
    Array.from({ length: processes }, async (_, rank) => {
      const output = join(folder, `peer-${rank}.json`);
      const share = [`--rank=${rank}`, `--processes=${processes}`];
      await python('bench/peer.py', [tar, output, `--model=${flags.model}`, `--device=${flags.device}`, ...share], env);
      return JSON.parse(readFileSync(output, 'utf8'));
    }),
  );
  return {
    rows: Object.assign({}, ...results.map(({ rows }) => rows)),
    loopSeconds: Math.max(...results.map(({ loopSeconds }) => loopSeconds)),
  };
}

function agreement(ours: Codes, theirs: Codes): string {
  let [same, frames] = [0, 0];
  for (const [id, expected] of Object.entries(theirs)) {
    const actual = ours[id];
    if (actual?.[0]?.length !== expected[0]!.length) throw new Error(`${id} is missing or has another frame count`);
    frames += expected[0]!.length;
    same += expected[0]!.filter((_, frame) => expected.every((book, i) => book[frame] === actual[i]![frame])).length;
  }
  return `${same} of ${frames} frames (${((100 * same) / frames).toFixed(3)}%)`;
}

if (!process.env.PYTHON && !existsSync(PYTHON)) {
  execFileSync('bash', [repoPath('scripts/setup-python.sh')], { stdio: 'inherit' });
}
// Both sides find the model in the cache, so neither is timed downloading it.
await fetchModel(flags.model, ['config.json', 'model.safetensors'], plainContext);
await python('bench/corpus.py', [
  tar,
  `--minutes=${flags.minutes}`,
  ...(flags.speech ? [`--speech=${flags.speech}`] : []),
]);
const server = await serveFiles(folder);
const output = join(folder, 'out');
const sets = [`input=${server.url}/corpus.tar`, `output=${output}`, `model=${flags.model}`].map(
  (set) => `--set=${set}`,
);

const ours = await timed('wavemill', () =>
  wavemill(['run', 'emilia-mimi', '--json', `--device=${flags.device}`, ...sets]),
);
await server.close();
if (ours.code !== 0) throw new Error(ours.stderr);
const offline = { HF_HUB_OFFLINE: '1' };
const tuning = { OMP_NUM_THREADS: '1', MALLOC_MMAP_MAX_: '0', MALLOC_TRIM_THRESHOLD_: '8000000000' };
const peers = [await timed('PyTorch script', () => peer(1, offline))];
if (flags.device === 'cpu') peers.push(await timed('Tuned PyTorch', () => peer(cores, { ...offline, ...tuning })));

const { audioSeconds, written } = JSON.parse(ours.stdout);
const codes: Codes = Object.fromEntries(rowsOf(filesIn(output)).map((row) => [row.id, row.codes]));
const speed = (seconds: number) => `${seconds.toFixed(1)} s | ${(audioSeconds / seconds).toFixed(1)}x`;
const lead = (seconds: number) => `${(seconds / ours.seconds).toFixed(2)}x`;
console.log(
  `\n${written} clips, ${(audioSeconds / 60).toFixed(1)} min; ${flags.device}, ${cores} cores of ${cpus()[0]?.model}\n`,
);
console.log("| | Whole command | Times real time | wavemill's lead | Lead over the peer's loop alone | Same codes |");
console.log('|---|---|---|---|---|---|');
console.log(`| wavemill | ${speed(ours.seconds)} | | | |`);
for (const { name, seconds, loopSeconds, rows } of peers) {
  console.log(`| ${name} | ${speed(seconds)} | ${lead(seconds)} | ${lead(loopSeconds)} | ${agreement(codes, rows)} |`);
}
