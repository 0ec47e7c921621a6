// Reads mutated shards of one format and fails on anything but rows or a ShardError. Usage: FORMAT RUNS [FIRST_SEED]
import { gunzipSync, gzipSync } from 'node:zlib';
import { ShardError } from '../../src/core/errors.js';
import { ParquetReaders } from '../../src/sources/parquet/readers.js';
import { seeded } from '../support/random.js';
import { collect, fixture, memoryFile, never, readTar } from './support.js';

const [format, runs, firstSeed = 0] = process.argv.slice(2);
const TARS = ['names-pax', 'names-gnu', 'yodas'].map((name) => gunzipSync(fixture(`${name}.tar.gz`)));
const PARQUETS = ['binary-snappy', 'struct-zstd', 'large-gzip', 'views-plain', 'converted', 'types'].map((name) =>
  fixture(`${name}.parquet`),
);
const TELLING_BYTES = Buffer.from('\x00\x7f\x80\xff-0179 ./"{}LxgS', 'latin1');

type Below = (limit: number) => number;

function mutate(original: Buffer, below: Below): Buffer {
  const bytes = Buffer.from(original);
  for (let count = 1 + below(3); count > 0; count--) {
    let at = below(bytes.length);
    while (bytes[at] === 0 && below(50) > 0) at = below(bytes.length);
    bytes[at] = below(2) ? below(256) : TELLING_BYTES[below(TELLING_BYTES.length)]!;
  }
  if (below(10) === 0) bytes.copyWithin(below(bytes.length), below(bytes.length), below(bytes.length));
  return below(10) === 0 ? bytes.subarray(0, below(bytes.length)) : bytes;
}

/** Gives damaged headers a right checksum, and some a wild size or type, so that the damage reaches the parser. */
function forgeHeaders(tar: Buffer, below: Below): Buffer {
  for (let at = 0; at + 512 <= tar.length; at += 512) {
    const header = tar.subarray(at, at + 512);
    if (header.toString('latin1', 257, 262) !== 'ustar') continue;
    if (below(60) === 0) header[124 + below(12)] = TELLING_BYTES[below(TELLING_BYTES.length)]!;
    if (below(60) === 0) header[156] = TELLING_BYTES[below(TELLING_BYTES.length)]!;
    const sum = header.fill(' ', 148, 156).reduce((total, byte) => total + byte, 0);
    header.write(`${sum.toString(8).padStart(6, '0')}\0`, 148);
  }
  return tar;
}

const readers = new ParquetReaders({ fields: {}, meta: [] });

function readMutant(below: Below) {
  if (format === 'parquet') {
    return collect(readers.entries(memoryFile(mutate(PARQUETS[below(PARQUETS.length)]!, below)), 0, never));
  }
  const tar = TARS[below(TARS.length)]!;
  const bytes = below(8) === 0 ? mutate(gzipSync(tar), below) : forgeHeaders(mutate(tar, below), below);
  return readTar(memoryFile(bytes, 100 + below(5000)));
}

const counts = { read: 0, refused: 0 };
for (let seed = Number(firstSeed); seed < Number(firstSeed) + Number(runs); seed++) {
  const random = seeded(seed);
  try {
    await readMutant((limit) => Math.floor(random() * limit));
    counts.read++;
  } catch (error) {
    if (!(error instanceof ShardError)) throw new Error(`seed ${seed}`, { cause: error });
    counts.refused++;
  }
}
await readers.close();
console.log(JSON.stringify({ ...counts, peakMiB: process.resourceUsage().maxRSS / 1024 }));
