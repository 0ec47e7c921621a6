import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pipelineFile, type Running, start, wavemill } from './cli.js';
import { assertHolds, type Corpus, countsOf, packCorpus, pickCounts, sumPipeline } from './corpus.js';
import { type FileServer, serveFiles } from './file-server.js';
import { tempFolder } from './files.js';
import { type HubServer, serveHub } from './hub-server.js';
import { type Files, filesIn, writeFiles } from './output.js';

export const SOURCES = ['tar', 'tar.gz', 'parquet'] as const;
export const SINKS = ['arrow', 'parquet', 'hub'] as const;
export const PLACES = ['http', 'hub', 'disk'] as const;
export const OUTPUT_REPO = 'me/codes';

export interface Setting {
  corpus: Corpus;
  place: (typeof PLACES)[number];
  sink: (typeof SINKS)[number];
}

/** A corpus somewhere, a sink, and the real command between them, with all waits shortened. */
export class Scenario {
  readonly folder = join(tempFolder(), 'out');

  private constructor(
    private readonly setting: Setting,
    private readonly root: string,
    readonly web: FileServer,
    readonly hub: HubServer,
  ) {}

  static async create(setting: Setting): Promise<Scenario> {
    const files = await packCorpus(setting.corpus);
    const [web, hub] = await Promise.all([serveFiles(files, { redirect: true }), serveHub()]);
    if (setting.place === 'hub') hub.add('me/speech', Object.fromEntries(files), { gated: true });
    const root = {
      http: () => web.url,
      hub: () => 'hf://datasets/me/speech',
      disk: () => writeFiles(tempFolder(), files),
    };
    return new Scenario(setting, root[setting.place](), web, hub);
  }

  get env(): NodeJS.ProcessEnv {
    return { ...this.hub.env, WAVEMILL_RETRY_SCALE: '0.002' };
  }

  get faults(): number {
    return this.web.faultCount + this.hub.faultCount;
  }

  /** What `verify` and Python take. */
  get location(): string {
    return this.setting.sink === 'hub' ? `hf://datasets/${OUTPUT_REPO}` : this.folder;
  }

  get output(): Files {
    if (this.setting.sink !== 'hub') return filesIn(this.folder);
    const tree = this.hub.repo(OUTPUT_REPO)?.at('main')?.tree ?? [];
    return new Map([...tree].map(([path, { bytes }]) => [path, bytes]));
  }

  /** Cheap enough to poll. */
  get commits(): number {
    if (this.setting.sink === 'hub') return [...this.output.keys()].filter((path) => path.includes('records/')).length;
    const records = join(this.folder, 'wavemill/records');
    return existsSync(records) ? readdirSync(records).length : 0;
  }

  pipeline({ partMegabytes = 32, ...options }: Parameters<typeof sumPipeline>[2] & { partMegabytes?: number } = {}) {
    const { corpus, sink, place } = this.setting;
    const names = [...corpus.keys()];
    const files =
      place === 'http' ? names.map((name) => `${this.root}/${name}`) : `${this.root}/${names[0]!.replace('d0', '*')}`;
    const target = sink === 'hub' ? { repo: OUTPUT_REPO } : { path: this.folder };
    return sumPipeline(files, { [sink]: { ...target, partMegabytes } }, options);
  }

  /** Each start is in an empty folder, like a new machine. */
  start(options?: Parameters<Scenario['pipeline']>[0], args: string[] = [], env: NodeJS.ProcessEnv = {}): Running {
    const file = pipelineFile(this.pipeline(options));
    return start(['run', file, '--json', ...args], { env: { ...this.env, ...env }, cwd: tempFolder() });
  }

  /** Runs to the end, and asserts that the output is exactly what an undisturbed run has to give. */
  async finish(options?: Parameters<Scenario['pipeline']>[0]): Promise<void> {
    const { code, stderr, stdout } = await this.start(options).done;
    assert.equal(code, 0, stderr);
    assert.deepEqual(pickCounts(JSON.parse(stdout)), countsOf(this.setting.corpus));
    assertHolds(this.output, this.setting.corpus);
    const verified = await wavemill(['verify', this.location], { env: this.env });
    assert.equal(verified.code, 0, verified.stdout + verified.stderr);
  }

  async close(): Promise<void> {
    await Promise.all([this.web.close(), this.hub.close()]);
  }
}
