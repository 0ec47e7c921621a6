// What the jobs share: the corpus, the models, and timed runs of wavemill and of its Python peers.
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { plainContext } from '../src/cli/output.js';
import { fetchModel, ModelUnavailable } from '../src/io/models.js';
import { wavemill } from '../test/support/cli.js';
import { serveFiles } from '../test/support/file-server.js';
import { tempFolder } from '../test/support/files.js';
import { python } from '../test/support/python.js';

/** Gives its report, in Markdown. */
export type Job = (bench: Bench) => Promise<string>;

export interface Flags {
  /** Of audio; each job has its own default. */
  minutes?: string;
  /** A folder of recordings to cut the clips from. */
  speech?: string;
  model?: string;
  device: string;
}

export interface Run {
  seconds: number;
  audioSeconds: number;
  written: number;
  /** The folder that it wrote. */
  output: string;
}

export interface PeerRun<Row> {
  name: string;
  seconds: number;
  /** Without starting Python and loading the model. */
  loopSeconds: number;
  /** By clip id. */
  rows: Record<string, Row>;
}

const OFFLINE = { HF_HUB_OFFLINE: '1' };
/** One thread per process, and no memory given back to the system between clips. */
const TUNING = { OMP_NUM_THREADS: '1', MALLOC_MMAP_MAX_: '0', MALLOC_TRIM_THRESHOLD_: '8000000000' };

async function timed<T>(name: string, work: () => Promise<T>): Promise<[result: T, seconds: number]> {
  console.error(`Running ${name}`);
  const start = performance.now();
  return [await work(), (performance.now() - start) / 1000];
}

export class Bench {
  readonly #folder = tempFolder();
  readonly #server = serveFiles(this.#folder);
  readonly #made = new Set<string>();

  constructor(readonly flags: Flags) {}

  /** A tar of mp3 clips in Emilia's layout, on disk and on a loopback server. */
  async corpus(usualMinutes = 20): Promise<{ path: string; url: string }> {
    const { minutes = usualMinutes, speech } = this.flags;
    const name = `corpus-${minutes}.tar`;
    const path = join(this.#folder, name);
    if (!this.#made.has(name)) {
      await python('bench/corpus.py', [path, `--minutes=${minutes}`, ...(speech ? [`--speech=${speech}`] : [])]);
      this.#made.add(name);
    }
    return { path, url: `${(await this.#server).url}/${name}` };
  }

  /** Brings a model into the cache, so that nobody is timed downloading it, and says whether it can be had. */
  async has(model: string, files: string[]): Promise<boolean> {
    return fetchModel(model, files, plainContext).then(Boolean, (error) => {
      if (!(error instanceof ModelUnavailable) || model === this.flags.model) throw error;
      console.error(error.message);
      return false;
    });
  }

  /** Runs a pipeline, by name or path, with these vars and a new `output`. */
  async wavemill(pipeline: string, vars: Record<string, string>): Promise<Run> {
    const output = join(tempFolder(), 'out');
    const sets = Object.entries({ ...vars, output }).map(([name, value]) => `--set=${name}=${value}`);
    const args = ['run', pipeline, '--json', `--device=${this.flags.device}`, ...sets];
    const [result, seconds] = await timed('wavemill', () => wavemill(args, { env: OFFLINE }));
    if (result.code !== 0) throw new Error(result.stderr);
    return { ...result.summary, seconds, output };
  }

  /** Runs a script that is built on peer.py: as it is and, on CPU, tuned, with a process per core and the arguments `tuning`. */
  async peers<Row>(
    script: string,
    args: string[],
    library = 'PyTorch',
    tuning: string[] = [],
  ): Promise<PeerRun<Row>[]> {
    const { device } = this.flags;
    const run = async (
      name: string,
      processes: number,
      env: NodeJS.ProcessEnv,
      more: string[] = [],
    ): Promise<PeerRun<Row>> => {
      const outputs = Array.from({ length: processes }, () => join(tempFolder(), 'peer.json'));
      const share = (rank: number) => [`--rank=${rank}`, `--processes=${processes}`, `--device=${device}`];
      const [, seconds] = await timed(name, () =>
        Promise.all(
          outputs.map((output, rank) => python(script, [...args, ...more, `--output=${output}`, ...share(rank)], env)),
        ),
      );
      const results = outputs.map((output) => JSON.parse(readFileSync(output, 'utf8')));
      const loopSeconds = Math.max(...results.map((result) => result.loopSeconds));
      return { name, seconds, loopSeconds, rows: Object.assign({}, ...results.map(({ rows }) => rows)) };
    };
    const runs = [await run(`${library} script`, 1, OFFLINE)];
    if (device === 'cpu')
      runs.push(await run(`Tuned ${library}`, availableParallelism(), { ...OFFLINE, ...TUNING }, tuning));
    return runs;
  }

  async close(): Promise<void> {
    await (await this.#server).close();
  }
}
