import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { repoPath } from './files.js';
import { type Files, type OutputRow, rejectsOf, rowsOf } from './output.js';
import { seeded } from './random.js';
import { parquetOf, type Row, tarOf } from './shards.js';

export const RATE = 8000;
export const SUM_STAGE = repoPath('dist/test/support/stages/sum.js');
export const FRAGILE_STAGE = repoPath('dist/test/support/stages/fragile.js');

export function wavOf(samples: Int16Array, rate = RATE, channels = 1): Buffer {
  const header = Buffer.from('RIFF....WAVEfmt \x10\0\0\0\x01\0\x01\0........\x02\0\x10\0data....', 'latin1');
  header.writeUInt32LE(36 + samples.byteLength, 4);
  header.writeUInt16LE(channels, 22);
  header.writeUInt32LE(rate, 24);
  header.writeUInt32LE(rate * channels * 2, 28);
  header.writeUInt16LE(channels * 2, 32);
  header.writeUInt32LE(samples.byteLength, 40);
  return Buffer.concat([header, new Uint8Array(samples.buffer)]);
}

export interface KnownRow {
  row: Row;
  fate: 'written' | 'filtered' | 'rejected';
  seconds: number;
  sum: number;
}

/** Rows of noise. With `flaws`, that share is blank or broken. */
export function makeRows(prefix: string, count: number, { seed = 1, flaws = 0, samples = 800 } = {}): KnownRow[] {
  const random = seeded(seed);
  return Array.from({ length: count }, (_, i) => {
    const noise = Int16Array.from({ length: 1 + Math.floor(random() * samples * 2) }, () => (random() - 0.5) * 2000);
    const luck = random();
    const fate = luck >= flaws ? 'written' : luck < flaws / 2 ? 'filtered' : 'rejected';
    const audio = fate === 'rejected' ? Buffer.from('<html>Not found</html>') : wavOf(noise);
    const row = { id: `${prefix}-${i}`, audio, text: fate === 'filtered' ? ' ' : `Row ${i}`, speaker: prefix };
    return { row, fate, seconds: noise.length / RATE, sum: noise.reduce((sum, sample) => sum + sample, 0) };
  });
}

/** Shards by name, with what must become of every row. */
export type Corpus = Map<string, KnownRow[]>;

/** The shards all have the same base name, in folders of their own. */
export function makeCorpus(
  extension: string,
  shards: number,
  rows: number,
  options: Parameters<typeof makeRows>[2] = {},
): Corpus {
  return new Map(
    Array.from({ length: shards }, (_, i) => [
      `d${i}/shard.${extension}`,
      makeRows(`s${i}`, rows, { ...options, seed: i }),
    ]),
  );
}

export async function packCorpus(corpus: Corpus): Promise<Files> {
  const files: Files = new Map();
  for (const [name, known] of corpus) {
    const rows = known.map(({ row }) => row);
    const bytes = name.endsWith('.parquet') ? parquetOf(rows, 16) : await tarOf(rows);
    files.set(name, name.endsWith('.gz') ? gzipSync(bytes) : bytes);
  }
  return files;
}

/** The pipeline that `assertHolds` expects. */
export function sumPipeline(files: string | string[], sink: object, { delayMs = 0, runtime = {} } = {}) {
  return {
    source: { [String(files).includes('.parquet') ? 'parquet' : 'webdataset']: { files } },
    stages: [{ filter: { dropBlankText: true } }, { decode: {} }, { [SUM_STAGE]: { delayMs } }] as object[],
    sink,
    rejects: { maxRate: 1 },
    runtime,
  };
}

export function countsOf(corpus: Corpus) {
  const all = [...corpus.values()].flat();
  const count = (fate: KnownRow['fate']) => all.filter((known) => known.fate === fate).length;
  return { read: all.length, written: count('written'), filtered: count('filtered'), rejected: count('rejected') };
}

export const pickCounts = ({ read, written, filtered, rejected }: ReturnType<typeof countsOf>) => ({
  read,
  written,
  filtered,
  rejected,
});

/** Asserts that an output has each good row once, in order and with its values, and lists each bad row once. */
export function assertHolds(output: Files, corpus: Corpus): void {
  const [rows, rejects]: OutputRow[][] = [[], []];
  for (const [shard, known] of corpus) {
    for (const [index, { row, fate, seconds, sum }] of known.entries()) {
      const { id, text, speaker } = row;
      if (fate === 'written') rows!.push({ id, shard, text, speaker, duration: seconds, sum: [sum] });
      if (fate === 'rejected') rejects!.push({ shard, row: index, id, stage: 'decode', reason: 'undecodable_audio' });
    }
  }
  const byShard = (all: OutputRow[]) => all.toSorted((a, b) => a.shard.localeCompare(b.shard));
  assert.deepEqual(byShard(rowsOf(output)), byShard(rows!));
  assert.deepEqual(byShard(rejectsOf(output).map(({ detail, ...rest }) => rest)), byShard(rejects!));
}
