import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { RunError, ShardError } from '../../src/core/errors.js';
import type { InputFile } from '../../src/io/inputs/inputs.js';
import type { Selection } from '../../src/sources/common/fields.js';
import { ParquetReaders } from '../../src/sources/parquet/readers.js';
import { parquetOf } from '../support/shards.js';
import { brief, clipsOf, collect, dropsOf, emiliaRow, fixture, memoryFile, never } from './support.js';

const shardError = (pattern: RegExp) => (error: unknown) => error instanceof ShardError && pattern.test(error.message);
const fetched = ({ ranges }: { ranges: [number, number][] }) => ranges.reduce((sum, [from, to]) => sum + to - from, 0);

const readers = new ParquetReaders({ fields: {}, meta: [] });
after(() => readers.close());
const read = (file: InputFile, first = 0) => collect(readers.entries(file, first, never));

async function readWith({ fields = {}, meta = [] }: Partial<Selection>, ...files: Uint8Array[]) {
  const own = new ParquetReaders({ fields, meta });
  try {
    const results = [];
    for (const bytes of files) results.push(await collect(own.entries(memoryFile(bytes), 0, never)));
    return results;
  } finally {
    await own.close();
  }
}

const rows = Array.from({ length: 400 }, (_, index) => ({
  id: `${index}`,
  text: `text ${index}`,
  audio: Buffer.from(`audio ${index}`.padEnd(10_000)),
}));
const fourGroups = parquetOf(rows, 100);

test("Emilia's layouts need no mapping, in each type and compression", async () => {
  const names = ['binary-snappy', 'struct-zstd', 'large-gzip', 'views-plain', 'converted'];
  const expected = Array.from({ length: 7 }, (_, index) => ({
    ...emiliaRow(index),
    shard: 'shard',
    encoded: Uint8Array.from(Array.from({ length: index + 1 }, () => [255 - index, 0, 128]).flat()),
  }));
  const results = await readWith({ meta: ['dnsmos'] }, ...names.map((name) => fixture(`${name}.parquet`)));
  for (const [index, entries] of results.entries()) {
    assert.deepEqual(clipsOf(entries), expected, names[index]);
    for (const { encoded } of clipsOf(entries)) assert.equal(encoded!.buffer.byteLength, encoded!.length);
  }
});

test('values of every type arrive as plain data, with all their digits', async () => {
  const meta = {
    id: 2n ** 63n - 1n,
    'audio.path': '0.mp3',
    'a.b': true,
    words: [{ word: 'x', at: 1 }],
    'words.0.word': 'x',
    tags: ['p', null],
    'scores.mos': 4.5,
    price: -12.5,
    when: Date.UTC(2020, 0, 2),
    nothing: null,
  };
  const [entries] = await readWith({ meta: Object.keys(meta) }, fixture('types.parquet'));
  const clips = clipsOf(entries!);
  assert.deepEqual(clips[0]!.meta, meta);
  assert.deepEqual(
    clips.map(({ id, text, speaker, duration }) => [id, text, speaker, duration]),
    [
      ['9223372036854775807', '42', '18446744073709551615', 2],
      ['shard:1', null, null, null],
    ],
  );
  assert.deepEqual(entries!.slice(2).map(brief), [
    ['3', 'missing_audio'],
    ['4', 'missing_audio'],
  ]);
  const [binary] = await readWith({ fields: { text: 'raw' } }, fixture('types.parquet'));
  assert.equal(clipsOf(binary!)[0]!.text, 'bytes é');
});

test('other names can be mapped, and mistakes name the columns', async () => {
  const file = fixture('unnamed.parquet');
  const [mapped] = await readWith({ fields: { audio: 'sound', text: 'info.sentence' } }, file);
  assert.deepEqual(
    clipsOf(mapped!).map(({ id, text }) => `${id} ${text}`),
    ['shard:0 one', 'shard:1 two'],
  );
  const noAudio = dropsOf(await read(memoryFile(file)));
  assert.deepEqual([noAudio.length, noAudio[0]!.reason], [2, 'missing_audio']);
  assert.match(noAudio[0]!.detail, /sound, info.sentence/);
  const [noText] = await readWith({ fields: { audio: 'sound' } }, file);
  assert.match(dropsOf(noText!)[0]!.detail, /sound, info.sentence.*text: null/);
  for (const selection of [{ fields: { text: 'typo' } }, { meta: ['typo'] }]) {
    await assert.rejects(
      readWith(selection, file),
      shardError(/no column typo. Its columns are: sound, info.sentence/),
    );
  }
});

test('a file without rows has no entries', async () => {
  assert.deepEqual(await read(memoryFile(fixture('empty.parquet'))), []);
});

test('columns that are not in use are not fetched', async () => {
  const file = memoryFile(
    parquetOf(
      rows.map((row) => ({ ...row, unused: row.id.padEnd(30_000) })),
      100,
    ),
  );
  assert.equal((await read(file)).length, 400);
  assert.ok(fetched(file) < 0.3 * file.size!);
});

test('a cursor resumes at its row and fetches no earlier row group', async () => {
  const entries = await read(memoryFile(fourGroups));
  assert.deepEqual(
    entries.map(brief),
    rows.map(({ id, text }) => [id, text, `audio ${id}`]),
  );
  for (const index of [0, 63, 98, 99, 100, 270, 398, 399]) {
    const file = memoryFile(fourGroups);
    assert.deepEqual(await read(file, entries[index]!.cursor as number), entries.slice(index + 1));
    assert.ok(fetched(file) < (4.1 - Math.floor((index + 1) / 100)) * 1_010_000);
  }
});

test('a row group past the limit is refused from the footer', async () => {
  const file = memoryFile(fixture('huge-group.parquet'));
  await assert.rejects(read(file), shardError(/row group 0 takes 801 MiB .* limit is 768 MiB.*row_group_size=7\)/));
  assert.ok(file.ranges.every(([start]) => start > 4));
});

test('files that are cut, damaged or not parquet are shard errors, and later files are still read', async () => {
  const damaged = Buffer.from(fourGroups).fill(255, 4, 40);
  for (const bytes of [Buffer.alloc(0), fourGroups.subarray(0, -1), fixture('emilia.tar.gz'), damaged]) {
    await assert.rejects(
      read(memoryFile(bytes)),
      shardError(/^shard is damaged, cut short or not a parquet file \(.+\)/),
    );
  }
  await assert.rejects(read({ ...memoryFile(fourGroups), size: null }), shardError(/size/));
  assert.equal((await read(memoryFile(fourGroups))).length, 400);
});

test('a failed read comes out as the error that it is', async () => {
  for (const [allowed, failure] of [[0, new RunError('no token')] as const, [3, new ShardError('gone')] as const]) {
    const file = memoryFile(fourGroups);
    const range: InputFile['range'] = (...args) =>
      file.ranges.length < allowed ? file.range(...args) : Promise.reject(failure);
    await assert.rejects(read({ ...file, range }), (error) => error === failure);
  }
});

test('a slow consumer holds the reading back', async () => {
  const file = memoryFile(fourGroups);
  for await (const _ of readers.entries(file, 0, never)) {
    await sleep(100);
    break;
  }
  assert.ok(fetched(file) < 0.3 * file.size!);
});

test('an abort ends a read that waits for bytes', async () => {
  const controller = new AbortController();
  const reason = new Error('stop');
  const range = () => {
    controller.abort(reason);
    return new Promise<never>(() => {});
  };
  const entries = readers.entries({ ...memoryFile(fourGroups), range }, 0, controller.signal);
  await assert.rejects(collect(entries), (error) => error === reason);
});

test('threads are used again, and none outlives close', async () => {
  const alive = new Set<unknown>();
  let started = 0;
  process.on('worker', (worker) => {
    started++;
    alive.add(worker.on('exit', () => alive.delete(worker)));
  });
  const own = new ParquetReaders({ fields: {}, meta: [] });
  const small = () => collect(own.entries(memoryFile(fixture('converted.parquet')), 0, never));
  for (let round = 0; round < 20; round++) await Promise.all([small(), small()]);
  const unfinished = own.entries(memoryFile(fourGroups), 0, never);
  await unfinished.next();
  await own.close();
  assert.deepEqual([started, alive.size], [2, 0]);
  await assert.rejects(collect(unfinished), RunError);
});
