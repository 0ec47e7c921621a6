// What the jobs share: the corpus, the models, and timed runs of wavemill and of its Python peers.
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { plainContext } from '../src/cli/common/output.js';
import type { Device } from '../src/core/context.js';
import { fetchModel, ModelUnavailable } from '../src/io/models/fetch.js';
import type { Summary } from '../src/runtime/run.js';
import { deviceName } from '../src/runtime/workers/segments.js';
import { start } from '../test/support/cli.js';
import { serveFiles } from '../test/support/file-server.js';
import { tempFolder } from '../test/support/files.js';
import { python } from '../test/support/python.js';
import { peakBytes } from './memory.js';

/** Gives its report, in Markdown. */
export type Job = (bench: Bench) => Promise<string>;

export interface Flags {
  /** Of audio; each job has its own default. */
  minutes?: string;
  /** A folder of recordings to cut the clips from. */
  speech?: string;
  model?: string;
  device: string;
  /** Adds batched PyTorch to the peers on the CPU, where it does not pay. With CUDA it is always one. */
  batched?: boolean;
}

export interface Run extends Pick<Summary, 'stages'> {
  seconds: number;
  audioSeconds: number;
  written: number;
  /** Of all its processes. */
  peakBytes: number;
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

const CPU_MINUTES = 20;
/** For each GPU, so that starting up is not most of the run. */
const GPU_MINUTES = 600;
const OFFLINE = { HF_HUB_OFFLINE: '1' };
/** One thread per process, and no memory given back to the system between clips. */
const TUNING = { OMP_NUM_THREADS: '1', MALLOC_MMAP_MAX_: '0', MALLOC_TRIM_THRESHOLD_: '8000000000' };

async function timed<T>(name: string, work: () => Promise<T>): Promise<[result: T, seconds: number]> {
  console.error(`Running ${name}`);
  const began = performance.now();
  return [await work(), (performance.now() - began) / 1000];
}

export class Bench {
  readonly #folder = tempFolder();
  readonly #server = serveFiles(this.#folder);
  readonly #made = new Set<string>();

  /** The CUDA devices, by PyTorch's names. Beside WebGPU, the peers have only the CPU. */
  readonly gpus: string[];

  constructor(
    readonly flags: Flags,
    readonly devices: Device[],
  ) {
    this.gpus = devices.filter(({ provider }) => provider === 'cuda').map(deviceName);
  }

  /** A tar of mp3 clips in Emilia's layout, on disk and on a loopback server. */
  async corpus(usualMinutes = this.gpus.length * GPU_MINUTES || CPU_MINUTES): Promise<{ path: string; url: string }> {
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
  async wavemill(pipeline: string, vars: Record<string, string>, ...flags: string[]): Promise<Run> {
    const output = join(tempFolder(), 'out');
    const sets = Object.entries({ ...vars, output }).map(([name, value]) => `--set=${name}=${value}`);
    const args = ['run', pipeline, '--json', `--device=${this.flags.device}`, ...sets, ...flags];
    const [[result, peak], seconds] = await timed('wavemill', () => {
      const { child, done } = start(args, { env: OFFLINE });
      return Promise.all([done, peakBytes(child.pid!, done)]);
    });
    if (result.code !== 0) throw new Error(result.stderr);
    return { ...result.summary, seconds, peakBytes: peak, output };
  }

  /** Runs a script that is built on peer.py, in a process for each of PyTorch's device names in `places`. */
  async peer<Row>(name: string, script: string, args: string[], places: string[], env = {}): Promise<PeerRun<Row>> {
    const outputs = places.map(() => join(tempFolder(), 'peer.json'));
    const run = (place: string, rank: number) => {
      const share = [`--output=${outputs[rank]}`, `--rank=${rank}`, `--processes=${places.length}`];
      return python(script, [...args, ...share, `--device=${place}`], { ...OFFLINE, ...env });
    };
    const [, seconds] = await timed(name, () => Promise.all(places.map(run)));
    const results = outputs.map((output) => JSON.parse(readFileSync(output, 'utf8')));
    const loopSeconds = Math.max(...results.map((result) => result.loopSeconds));
    return { name, seconds, loopSeconds, rows: Object.assign({}, ...results.map(({ rows }) => rows)) };
  }

  /** The best way to use the CPU: a tuned process per core. */
  tunedPeer<Row>(name: string, script: string, args: string[]): Promise<PeerRun<Row>> {
    return this.peer(name, script, args, new Array(availableParallelism()).fill('cpu'), TUNING);
  }

  /** Runs a script as it is and, without CUDA, tuned, with the further arguments `tuning`. */
  async peers<Row>(
    script: string,
    args: string[],
    library = 'PyTorch',
    tuning: string[] = [],
  ): Promise<PeerRun<Row>[]> {
    const runs = [await this.peer<Row>(`${library} script`, script, args, [this.gpus[0] ?? 'cpu'])];
    if (this.gpus.length === 0) runs.push(await this.tunedPeer(`Tuned ${library}`, script, [...args, ...tuning]));
    return runs;
  }

  async close(): Promise<void> {
    await (await this.#server).close();
  }
}
