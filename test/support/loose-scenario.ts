// The conformance suite's scenarios for corpora of loose files and long recordings, and for per-clip sinks.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { decodeNpy } from '../../src/formats/npy.js';
import type { Disturbed } from './chaos.js';
import { pipelineFile, start, wavemill } from './cli.js';
import { cachePath, jsonLines, standIns, tokensIn } from './clip-outputs.js';
import { type KnownRow, makeRows, RATE, wavOf } from './corpus.js';
import { serveFiles } from './file-server.js';
import { tempFolder } from './files.js';
import { type Files, filesIn, rejectsOf, rowsOf, writeFiles } from './output.js';
import { type TarFile, tarOfFiles } from './shards.js';

/** A row as a layout holds it. `file` is its audio's place below the root. */
type Placed = KnownRow & { id: string; file: string };

interface Layout {
  name(row: number): { id: string; file: string };
  /** All files but the clips' own. */
  lists(rows: Placed[]): TarFile[] | Promise<TarFile[]>;
  source(root: string, url: string): object;
}

const each = (rows: Placed[], line: (row: Placed) => string) => rows.map((row) => `${line(row)}\n`).join('');
const named = (id: string, file = `${id}.wav`) => ({ id, file });
/** Each row has a second of a recording, and silence fills it up. */
function recordingOf(rows: Placed[]): Buffer {
  const samples = Buffer.alloc(rows.length * RATE * 2);
  for (const [i, { row }] of rows.entries()) samples.set(row.audio!.subarray(44), i * RATE * 2);
  return wavOf(new Int16Array(samples.buffer, samples.byteOffset, rows.length * RATE));
}

const LAYOUTS = {
  manifest: {
    name: (i) => named(`c${i}`, `wavs/c${i}.wav`),
    lists: (rows) => [['m.csv', `id,note,text\n${each(rows, ({ id, row }) => `${id},"a\nb",${row.text}`)}`]],
    source: (_, url) => ({ files: `${url}/m.csv`, shardKilobytes: 0.5 }),
  },
  folder: {
    name: (i) => named(`s${i % 3}/${i}`),
    lists: (rows) => rows.map(({ id, row }) => [`${id}.txt`, String(row.text)]),
    source: (path) => ({ path, shardClips: 20 }),
  },
  librispeech: {
    name: (i) => named(`1-2-${i}`, `dev/1/2/1-2-${i}.flac`),
    lists: (rows) => [['dev/1/2/1-2.trans.txt', each(rows, ({ id, row }) => `${id} ${row.text}`)]],
    source: (path) => ({ path, shardClips: 20 }),
  },
  instructs2s: {
    name: (i) => named(`d/d-${i}-user`),
    lists: (rows) => [['pairs.txt', each(rows, ({ file }) => `${file} ${rows[0]!.file}`)]],
    source: (path) => ({ path, shardClips: 20 }),
  },
  yodas2: {
    name: (i) => named(`r${Math.floor(i / 10)}-0-${(i % 10) * 100}-${(i % 10) * 100 + (i % 13 ? 100 : 0)}`),
    async lists(rows) {
      const groups = Array.from({ length: rows.length / 10 }, (_, i) => rows.slice(i * 10, i * 10 + 10));
      const texts = (group: Placed[]) => Object.fromEntries(group.map(({ id, row }) => [id, row.text]));
      return [
        ['audio/0.tar.gz', gzipSync(await tarOfFiles(groups.map((group, i) => [`r${i}.wav`, recordingOf(group)])))],
        ['text/0.json', JSON.stringify(groups.map((group, i) => ({ audio_id: `r${i}`, text: texts(group) })))],
      ];
    },
    source: (_, url) => ({ files: `${url}/audio/0.tar.gz` }),
  },
} satisfies Record<string, Layout>;

const sorted = (rows: unknown[][]) => rows.map(String).sort();
const sums = (good: Placed[]) => sorted(good.map(({ id, sum }) => [id, sum]));

/** Each asserts that an output has exactly the good rows. */
const CHECKS = {
  arrow: (files, good) => assert.deepEqual(sorted(rowsOf(files).map(({ id, sum }) => [id, sum])), sums(good)),
  emova(files, good, root) {
    const expected = good.map(({ file, sum }) => [cachePath(join(root, file)), [sum, 7]]);
    assert.deepEqual(tokensIn(files), Object.fromEntries(expected));
  },
  indextts2(files, good) {
    const rows = jsonLines(files, 'train_manifest.jsonl');
    const sumIn = (path: string) => decodeNpy(files.get(path)!, path).data[0];
    for (const key of ['codes_path', 'condition_path', 'emo_vec_path']) {
      assert.deepEqual(sorted(rows.map((row) => [row.id, sumIn(row[key])])), sums(good));
    }
    assert.equal([...files.keys()].filter((path) => path.endsWith('.npy')).length, 4 * good.length);
  },
} satisfies Record<string, (files: Files, good: Placed[], root: string) => void>;

export const LOOSE_PAIRS = [
  ['manifest', 'indextts2'],
  ['folder', 'arrow'],
  ['librispeech', 'emova'],
  ['instructs2s', 'emova'],
  ['yodas2', 'arrow'],
] as const;

export async function looseScenario(
  source: keyof typeof LAYOUTS,
  sink: keyof typeof CHECKS,
  count: number,
): Promise<Disturbed> {
  const layout: Layout = LAYOUTS[source];
  const rows = makeRows('s', count).map((known, i) => ({ ...known, ...layout.name(i) }));
  // Every thirteenth row has no audio, or a segment of no length.
  const good = rows.filter((_, i) => i % 13 !== 0);
  const clips = good.map(({ file, row }): TarFile => [file, row.audio!]);
  const root = realpathSync(writeFiles(tempFolder(), [...clips, ...(await layout.lists(rows))]));
  const web = await serveFiles(root);
  const path = join(tempFolder(), 'out');
  const records = join(path, 'wavemill/records');

  const begin: Disturbed['start'] = ({ delayMs, runtime } = {}) => {
    const stages = [{ decode: {} }, ...standIns(delayMs && 3 * delayMs).slice(0, sink === 'arrow' ? 1 : 2)];
    const pipeline = { source: { [source]: layout.source(root, web.url) }, stages, sink: { [sink]: { path } } };
    const file = pipelineFile({ ...pipeline, rejects: { maxRate: 1 }, runtime });
    return start(['run', file, '--json'], { env: { WAVEMILL_RETRY_SCALE: '0.002' }, cwd: tempFolder() });
  };
  return {
    web,
    start: begin,
    get commits() {
      return existsSync(records) ? readdirSync(records).length : 0;
    },
    get faults() {
      return web.faultCount;
    },
    async finish() {
      const result = await begin().done;
      assert.equal(result.code, 0, result.stderr);
      assert.deepEqual([result.summary.read, result.summary.written], [count, good.length]);
      const files = filesIn(path);
      CHECKS[sink](files, good, root);
      const bad = rows.filter((row) => !good.includes(row));
      assert.deepEqual(sorted(rejectsOf(files).map(({ id }) => [id])), sorted(bad.map(({ id }) => [id])));
      const verified = await wavemill(['verify', path]);
      assert.equal(verified.code, 0, verified.stdout + verified.stderr);
    },
    close: () => web.close(),
  };
}
