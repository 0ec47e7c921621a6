import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import type { Entry } from '../../src/core/source.js';
import { seeded } from '../support/random.js';
import { type TarFile, tarOfFiles } from '../support/shards.js';
import { brief, clipsOf, dropsOf, memoryFile, readTar, shuffled } from './support.js';

const keysUpTo = (count: number) => Array.from({ length: count }, (_, index) => `k${index}`);
const audioOf = (key: string, size = 0): TarFile => [`${key}.wav`, `audio ${key}`.padEnd(size)];
const jsonOf = (key: string): TarFile => [`${key}.json`, JSON.stringify({ text: `text ${key}`, speaker: key })];
const rowOf = (key: string) => [key, `text ${key}`, `audio ${key}`];
const withCursor = (entry: Entry) => [brief(entry), entry.cursor];

const LAYOUTS: ((key: string) => TarFile[])[] = [
  (key) => [audioOf(key), jsonOf(key)],
  (key) => [audioOf(key), [`${key}.txt`, `text ${key}`]],
  (key) => [audioOf(key), [`${key}.txt`, `text ${key}`], [`${key}.json`, JSON.stringify({ speaker: key })]],
];

test('any order of members gives every row, and every cursor gives exactly the rest', async () => {
  for (let seed = 0; seed < Number(process.env.FUZZ_RUNS ?? 36); seed++) {
    const random = seeded(seed);
    const layout = seed % LAYOUTS.length;
    const keys = keysUpTo(1 + Math.floor(random() ** 2 * (seed % 4 === 3 ? 160 : 60)));
    const expected: (string | null)[][] = [];
    const files = keys.flatMap((key) => {
      const [audio, ...metadata] = LAYOUTS[layout]!(key);
      const luck = random();
      expected.push(luck < 0.05 ? [key, 'missing_audio'] : luck < 0.1 ? [key, 'missing_text'] : rowOf(key));
      return luck < 0.05 ? metadata : luck < 0.1 ? [audio!] : [audio!, ...metadata];
    });
    const tar = await tarOfFiles(shuffled(files, random, [2, 8, 50, 10_000][seed % 4]));
    const bytes = seed % 5 === 4 ? gzipSync(tar) : tar;

    const entries = await readTar(bytes);
    assert.deepEqual(entries.map(brief).sort(), expected.sort(), `seed ${seed}`);
    for (const clip of clipsOf(entries)) assert.equal(clip.speaker, layout === 1 ? null : clip.id, `seed ${seed}`);
    for (const [index, { cursor }] of entries.entries()) {
      const rest = await readTar(bytes, {}, JSON.parse(JSON.stringify(cursor)));
      assert.deepEqual(rest.map(withCursor), entries.slice(index + 1).map(withCursor), `seed ${seed}, entry ${index}`);
    }
  }
});

test('with repeated keys in any order, every cursor gives exactly the rest', async () => {
  for (let seed = 0; seed < Number(process.env.FUZZ_RUNS ?? 10); seed++) {
    const random = seeded(seed);
    const files = keysUpTo(40).flatMap((label): TarFile[] => {
      const key = Math.floor(random() * 12);
      return [
        [`${key}.wav`, label],
        [`${key}.txt`, label],
      ];
    });
    const tar = await tarOfFiles(shuffled(files, random, seed % 2 ? 1000 : 4));
    const entries = await readTar(tar);
    const clips = clipsOf(entries);
    assert.equal(new Set(clips.map((clip) => `${clip.encoded}`)).size, 40, `seed ${seed}`);
    assert.equal(new Set(clips.map((clip) => clip.text)).size, 40, `seed ${seed}`);
    for (const [index, { cursor }] of entries.entries()) {
      assert.deepEqual((await readTar(tar, {}, cursor)).map(brief), entries.slice(index + 1).map(brief));
    }
  }
});

test('an ordinary tar with orphans and near neighbours resumes without its finished bytes', async () => {
  const keys = keysUpTo(300);
  const files = keys.flatMap((key, index) => (index % 40 === 5 ? [audioOf(key)] : [jsonOf(key), audioOf(key)]));
  const tar = await tarOfFiles(shuffled(files, seeded(1), 4));
  const whole = memoryFile(tar);
  const entries = await readTar(whole);
  assert.deepEqual(whole.ranges, []);
  for (const index of [20, 150, 280]) {
    const { cursor } = entries[index]!;
    const file = memoryFile(tar);
    await readTar(file, {}, cursor);
    // A member takes 1024 bytes here.
    assert.ok(file.streams[0]! >= (2 * index - 4) * 1024);
    assert.deepEqual(file.ranges, []);
    assert.ok(JSON.stringify(cursor).length < 400);
  }
});

test('all audio and then all JSON, past what memory holds, is fetched again in few requests', async () => {
  const keys = keysUpTo(400);
  const file = memoryFile(await tarOfFiles([...keys.map((key) => audioOf(key, 100_000)), ...keys.map(jsonOf)]));
  const entries = await readTar(file);
  assert.deepEqual(entries.map(brief), keys.map(rowOf));
  for (const { encoded } of clipsOf(entries)) assert.equal(encoded!.buffer.byteLength, 100_000);
  assert.ok(file.ranges.length > 0 && file.ranges.length < 20, `${file.ranges.length} requests`);
  assert.ok(entries.every(({ cursor }) => JSON.stringify(cursor).length < 3000));
  assert.deepEqual((await readTar(file, {}, entries[350]!.cursor)).map(brief), keys.slice(351).map(rowOf));
});

test('a tar sorted by kind of file gives whole rows', async () => {
  for (const count of [10, 15, 200]) {
    const samples = keysUpTo(count).map(LAYOUTS[2]!);
    const entries = await readTar(await tarOfFiles([0, 1, 2].flatMap((kind) => samples.map((files) => files[kind]!))));
    assert.deepEqual(entries.map(brief).sort(), keysUpTo(count).map(rowOf).sort());
    for (const clip of clipsOf(entries)) assert.equal(clip.speaker, clip.id);
  }
});

test('a compressed tar drops only what lies too far apart, and says so', async () => {
  const keys = keysUpTo(36);
  const tar = await tarOfFiles([...keys.map((key) => audioOf(key, 2 ** 22)), ...keys.map(jsonOf)]);
  const entries = await readTar(gzipSync(tar, { level: 1 }));
  const ids = clipsOf(entries).map((clip) => clip.id);
  assert.ok(ids.length >= 30 && ids.length < 36);
  assert.deepEqual(new Set(entries.map((entry) => brief(entry)[0])), new Set(keys));
  assert.match(dropsOf(entries)[0]!.detail, /k0.wav has no metadata file of the same name near it/);
});
