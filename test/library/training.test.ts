import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import fc from 'fast-check';
import { bucket, type Clip, collate, shuffle, sources } from '../../src/index.js';
import { makeCorpus, packCorpus } from '../support/corpus.js';
import { tempFolder } from '../support/files.js';
import { writeFiles } from '../support/output.js';

const clipOf = (duration: number, columns = {}): Clip => ({
  id: `${duration}`,
  shard: '',
  text: '',
  speaker: '',
  meta: {},
  duration,
  columns,
});

test('ranks and workers read each clip exactly once, and none is idle', async () => {
  const corpus = makeCorpus('tar', 7, 12, { samples: 10 });
  const folder = writeFiles(tempFolder(), await packCorpus(corpus));
  const sizes = fc.record({
    shards: fc.integer({ min: 1, max: 7 }),
    worldSize: fc.integer({ min: 1, max: 4 }),
    workers: fc.integer({ min: 1, max: 3 }),
    seed: fc.option(fc.nat(), { nil: undefined }),
  });
  await fc.assert(
    fc.asyncProperty(sizes, async ({ shards, worldSize, workers, seed }) => {
      const names = [...corpus.keys()].slice(0, shards);
      const files = names.map((name) => `${folder}/${name}`);
      const parts: Clip[][] = await Promise.all(
        Array.from({ length: worldSize * workers }, (_, i) => {
          const share = { rank: i % worldSize, worldSize, worker: Math.floor(i / worldSize), workers };
          return sources.webdataset({ files }, { share, seed }).toArray();
        }),
      );
      const expected = names.flatMap((name) => corpus.get(name)!.map(({ row }) => row.id));
      assert.deepEqual(
        parts
          .flat()
          .map(({ id }) => id)
          .sort(),
        expected.sort(),
      );
      assert.ok(parts.every((part) => part.length > 0));
    }),
    { numRuns: 15, seed: 1 },
  );
});

test('a shuffle depends on its seed alone, and loses nothing', async () => {
  const numbers = [...Array(200).keys()];
  const mixed = (seed: number) =>
    Readable.from(numbers)
      .pipe(shuffle<number>({ size: 30, seed }))
      .toArray();
  const first = await mixed(1);
  assert.deepEqual(await mixed(1), first);
  assert.notDeepEqual(await mixed(2), first);
  assert.deepEqual(
    first.toSorted((a, b) => a - b),
    numbers,
  );
});

test('buckets keep to their budget and hold every clip once', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(fc.integer({ min: 1, max: 400 }), { maxLength: 80 }), async (tenths) => {
      const clips = tenths.map((n) => clipOf(n / 10));
      const batches: Clip[][] = await Readable.from(clips)
        .pipe(bucket({ maxSeconds: 30 }))
        .toArray();
      assert.deepEqual([new Set(batches.flat()), batches.flat().length], [new Set(clips), clips.length]);
      for (const batch of batches) {
        const lengths = batch.map(({ duration }) => duration!);
        assert.ok(batch.length === 1 || Math.max(...lengths) * batch.length <= 30);
        assert.ok(Math.max(...lengths) <= 1.25 * Math.min(...lengths));
      }
    }),
    { numRuns: 50, seed: 1 },
  );
});

test('collate pads at the end, and widens a type that cannot hold the padding', () => {
  const { ids, codes } = collate(
    [
      clipOf(1, { ids: Int32Array.of(1), codes: { data: Int16Array.of(1, 2, 3, 4), width: 2 } }),
      clipOf(1, { ids: Int32Array.of(2, 3), codes: { data: Int16Array.of(5, 6), width: 1 } }),
    ],
    { ids: -100, codes: 70_000 },
  );
  assert.deepEqual(ids, { data: Int32Array.of(1, -100, 2, 3), mask: Uint8Array.of(1, 0, 1, 1), shape: [2, 2] });
  assert.deepEqual(codes, {
    data: Int32Array.of(1, 2, 3, 4, 5, 70_000, 6, 70_000),
    mask: Uint8Array.of(1, 1, 1, 1, 1, 0, 1, 0),
    shape: [2, 2, 2],
  });
});
