// Decodes mutated fixtures. Anything but sound audio or a `Rejection` is thrown to fuzz.test.ts.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { workerData } from 'node:worker_threads';
import { readFrame } from '../../src/audio/codecs/flac-frame.js';
import { decodeAudio } from '../../src/audio/decode.js';
import { Rejection } from '../../src/core/errors.js';
import { seeded } from '../support/random.js';
import { FIXTURES, fixture, resealed } from './support.js';

export interface FuzzJob {
  firstSeed: number;
  runs: number;
  /** The seed being run, then how many inputs have decoded and how many were rejected. */
  progress: Int32Array;
}

const EXTREMES = [0, 1, 0x7f, 0x80, 0xff, 0x7fff, 0xffff, 0x7fffffff, 0x80000000, 0xffffffff];
const MARKERS = ['ID3', 'TAG', 'APETAGEX', 'LYRICS200', 'Xing', 'VBRI', 'OggS', 'fLaC', 'data', 'fmt ', 'ds64'];

const files = readdirSync(FIXTURES)
  .filter((name) => /\.(wav|flac|mp3|ogg|opus)$/.test(name))
  .sort()
  .map(fixture);

function mutate(original: Buffer, below: (limit: number) => number): Buffer {
  const pick = <Item>(items: Item[]) => items[below(items.length)]!;
  let bytes = Buffer.from(original);
  for (let edits = 1 + below(4); edits > 0 && bytes.length > 0; edits--) {
    // Headers are small and decide the most, so they get half of the edits.
    const at = below(below(2) ? Math.min(200, bytes.length) : bytes.length);
    const end = Math.min(bytes.length, at + 1 + below(pick([4, 64, 2048])));
    const word = Buffer.alloc(4);
    word.writeUInt32LE(pick(EXTREMES));
    const splice = (part: Uint8Array, resume: number) => {
      bytes = Buffer.concat([bytes.subarray(0, at), part, bytes.subarray(resume)]);
    };
    pick<() => unknown>([
      () => bytes.writeUInt8(bytes[at]! ^ (1 << below(8)), at),
      () => bytes.writeUInt8(below(256), at),
      () => (below(2) ? word : word.reverse()).copy(bytes, at),
      () => bytes.fill(pick([0, 0xff]), at, end),
      () =>
        bytes.set(
          bytes.subarray(at, end).map(() => below(256)),
          at,
        ),
      () => bytes.write(pick(MARKERS), at, 'latin1'),
      () => splice(bytes.subarray(at, end), at),
      () => splice(new Uint8Array(), pick([end, bytes.length])),
      () => splice(pick(files).subarray(pick([0, at])), bytes.length),
    ])();
  }
  // With right checksums the damage gets past the container, to the codec.
  return original.includes('OggS') && below(4) > 0 ? resealed(bytes) : bytes;
}

async function outcome(work: () => unknown): Promise<1 | 2> {
  try {
    await work();
    return 1;
  } catch (error) {
    if (error instanceof Rejection) return 2;
    throw error;
  }
}

const { firstSeed, runs, progress } = workerData as FuzzJob;
const canaries = ['speech.flac', 'speech.mp3', 'speech.ogg', 'speech.opus'].map(fixture);
const decodeCanaries = () => Promise.all(canaries.map((bytes) => decodeAudio(bytes)));
const expected = await decodeCanaries();
const planes = [new Float64Array(2 ** 16), new Float64Array(2 ** 16)];

for (let seed = firstSeed; seed < firstSeed + runs; seed++) {
  Atomics.store(progress, 0, seed);
  const random = seeded(seed);
  const below = (limit: number) => Math.floor(random() * limit);
  const bytes = mutate(files[below(files.length)]!, below);
  const counter = await outcome(async () => {
    const { samples, rate } = await decodeAudio(bytes, below(8) === 0 ? 1 : undefined);
    assert(rate > 0 && samples.length > 0 && samples.every(Number.isFinite));
  });
  Atomics.add(progress, counter, 1);

  // Whole files seldom get a FLAC frame's reader past its first bad checksum, so it is fed on its own too.
  const frame = Buffer.from([0xff, 0xf8, ...Array.from({ length: below(600) }, () => below(256) >> below(3))]);
  await outcome(() => readFrame(frame, 0, 1 + below(32), planes.slice(below(2))));
  if (seed % 500 === 0) assert.deepEqual(await decodeCanaries(), expected);
}
