import assert from 'node:assert/strict';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { gunzipSync, gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { RunError, ShardError } from '../../src/core/errors.js';
import { LIMITS } from '../../src/core/limits.js';
import type { Entry } from '../../src/core/source.js';
import { tarEntries } from '../../src/sources/tar/entries.js';
import { type TarFile, tarOf, tarOfFiles } from '../support/shards.js';
import { brief, clipsOf, collect, dropsOf, emiliaRow, fixture, memoryFile, never, readTar } from './support.js';

const everything = { fields: {}, meta: [] };
const shardError = (pattern: RegExp) => (error: unknown) => error instanceof ShardError && pattern.test(error.message);
const rows = (count: number, size = 600) =>
  Array.from({ length: count }, (_, index) => ({ id: `${index}`, text: 'x', audio: Buffer.alloc(size, 1) }));

async function readJson(json: string | Uint8Array, selection = {}): Promise<Entry[]> {
  const files: TarFile[] = [
    ['key.wav', 'audio'],
    ['key.json', json],
  ];
  return readTar(await tarOfFiles(files), selection);
}

const named = (...names: string[]) =>
  tarOfFiles(names.map((name, index) => [name, name.endsWith('.json') ? `{"text":"${index}"}` : `${index}`]));

for (const layout of ['emilia', 'yodas']) {
  test(`the ${layout} layout needs no mapping`, async () => {
    const clips = clipsOf(await readTar(gunzipSync(fixture(`${layout}.tar.gz`)), { meta: ['dnsmos', 'absent'] }));
    const expected = Array.from({ length: 7 }, (_, index) => ({
      ...emiliaRow(index),
      shard: 'shard',
      encoded: new TextEncoder().encode(`audio of ${index}`),
    }));
    assert.deepEqual(clips, expected);
    for (const { encoded } of clips) assert.equal(encoded!.buffer.byteLength, encoded!.length);
  });
}

for (const format of ['pax', 'gnu', 'ustar']) {
  test(`odd names and stray files in a ${format} tar, at any chunk size and from any cursor`, async () => {
    const row = (key: string) => [key, `text of ${key}`, `audio of ${key}`];
    const keys = ['a', `${'d'.repeat(90)}/${'é語'.repeat(18)}`, 'v1.0/a', 'a.b', '1.5', '1.6', 'LOUD'];
    const expected = [...keys.map(row), ['linked', 'text of linked', 'audio of a'], row('readme')];
    const compressed = fixture(`names-${format}.tar.gz`);
    for (const bytes of [compressed, gunzipSync(compressed)]) {
      for (const size of [1, 511, 512]) assert.deepEqual((await readTar(memoryFile(bytes, size))).map(brief), expected);
      for (const [index, { cursor }] of (await readTar(bytes)).entries()) {
        assert.deepEqual((await readTar(bytes, {}, cursor)).map(brief), expected.slice(index + 1));
      }
    }
  });
}

test('members pair by key, and a repeated key is another row', async () => {
  const pairs = async (...names: string[]) => (await readTar(await named(...names))).map((e) => brief(e).join(' '));
  assert.deepEqual(await pairs('a.wav', 'b.wav', 'b.json', 'a.json'), ['a 3 0', 'b 2 1']);
  assert.deepEqual(await pairs('a.wav', 'a.json', 'a.wav', 'a.json'), ['a 1 0', 'a 3 2']);
  assert.deepEqual(await pairs('a.wav', 'a.wav', 'a.json', 'a.json'), ['a 2 0', 'a 3 1']);
  assert.deepEqual(await pairs('a.wav', 'b.wav', 'b.txt', 'a.wav', 'a.json'), ['b 2 1', 'a 4 3', 'a missing_text']);
  assert.deepEqual(await pairs('a.json', 'b.wav'), ['a missing_audio', 'b missing_text']);
  assert.deepEqual(await pairs('a.wav', 'a.json', 'a.flac'), ['a ambiguous']);
});

test('a second ending before .json or .txt still pairs', async () => {
  const pairs = async (...names: string[]) => (await readTar(await named(...names))).map((e) => brief(e).join(' '));
  assert.deepEqual(await pairs('a.meta.json', 'a.wav', 'b.wav', 'b.WAV.txt'), ['a 0 1', 'b 3 2']);
  assert.deepEqual(await pairs('a.mp3.wav', 'a.mp3.txt', 'b.info.wav', 'b.info.txt'), ['a 1 0', 'b.info 3 2']);
  const tar = await tarOfFiles([
    ['a.info.json', '{"speaker": "s"}'],
    ['a.Labels.json', '{"words": "hi"}'],
    ['a.mp4', 'x'],
    ['a.mp4.json', '{"duration": 2}'],
  ]);
  const entries = await readTar(tar, { fields: { text: 'Labels.json.words' } });
  assert.equal(entries.length, 1);
  assert.deepEqual(
    clipsOf(entries).map(({ text, speaker, duration }) => [text, speaker, duration]),
    [['hi', 's', 2]],
  );
});

test('links lead to other members, before or after them, and never out of the tar', async () => {
  const tar = pack();
  const link = (name: string, type: 'link' | 'symlink', linkname: string) => tar.entry({ name, type, linkname });
  tar.entry({ name: './a.wav' }, 'first');
  tar.entry({ name: './a.txt' }, 'same');
  const links = { ahead: '../z.wav', chain: 'ahead.wav', loop: 'loop.wav', out: '/a.wav', up: '../../a.wav' };
  for (const [name, target] of Object.entries(links)) {
    link(`d/${name}.wav`, 'symlink', target);
    link(`d/${name}.txt`, 'link', './a.txt');
  }
  tar.entry({ name: 'z.wav' }, 'last');
  tar.entry({ name: 'z.txt' }, 'z');
  tar.finalize();
  const bytes = await buffer(tar as AsyncIterable<Uint8Array>);
  const expected = [
    ['a', 'same', 'first'],
    ['d/ahead', 'same', 'last'],
    ['d/chain', 'same', 'last'],
    ...['loop', 'out', 'up'].map((name) => [`d/${name}`, 'missing_audio']),
    ['z', 'z', 'last'],
  ];
  for (const file of [bytes, gzipSync(bytes)]) {
    const entries = await readTar(file);
    assert.deepEqual(entries.map(brief), expected);
    assert.deepEqual((await readTar(file, {}, entries[1]!.cursor)).map(brief), expected.slice(2));
  }
});

test('samples with JSON and samples with a text file keep their order', async () => {
  const keys = Array.from({ length: 100 }, (_, index) => `${index}`);
  const tar = await named(...keys.flatMap((key, index) => [`${key}.wav`, `${key}.${index % 3 ? 'txt' : 'json'}`]));
  const ids = clipsOf(await readTar(tar)).map((clip) => clip.id);
  assert.deepEqual(ids, keys);
});

test('fields map to nested JSON and to file endings', async () => {
  const json = '{"id":"no","n":{"uid":7,"words":["hi"],"who.is":"me"},"secs":"1.5"}';
  const fields = { id: 'n.uid', text: 'n.words.0', speaker: 'n.who.is', duration: 'json.secs' };
  const [clip] = clipsOf(await readJson(json, { fields, meta: ['n.words', 'constructor'] }));
  assert.deepEqual(
    [clip!.id, clip!.text, clip!.speaker, clip!.duration, clip!.meta],
    ['7', 'hi', 'me', 1.5, { 'n.words': ['hi'] }],
  );
  const tar = await named('a.mic1.flac', 'a.mic2.flac', 'a.original.txt', 'a.normalized.txt');
  const entries = await readTar(tar, { fields: { audio: 'mic2.flac', text: 'normalized.txt' } });
  assert.deepEqual(entries.map(brief), [['a', '3', '1']]);
});

test('a missing transcript says how to map one; a null or blank one is kept', async () => {
  const [drop] = dropsOf(await readJson('{"sentence":"hi","age":3}'));
  assert.equal(drop!.reason, 'missing_text');
  assert.match(drop!.detail, /sentence, age.*fields: \{ text: NAME \}.*fields: \{ text: null \}/);
  for (const text of [null, '', ' \n']) assert.equal(clipsOf(await readJson(JSON.stringify({ text })))[0]!.text, text);
  assert.deepEqual((await readTar(await named('a.wav'), { fields: { text: null } })).map(brief), [['a', null, '0']]);
});

test('numbers keep their digits, and byte order marks and NaN are harmless', async () => {
  const json =
    '\ufeff{"id":18446744073709551615,"text":1.50,"speaker":0,"duration":NaN,"n":9007199254740993,"s":"NaN 1"}';
  for (const encoding of ['utf8', 'utf16le'] as const) {
    const [clip] = clipsOf(await readJson(Buffer.from(json, encoding), { meta: ['n', 's'] }));
    assert.deepEqual(
      [clip!.id, clip!.text, clip!.speaker, clip!.duration, clip!.meta],
      ['18446744073709551615', '1.50', '0', null, { n: 9007199254740993n, s: 'NaN 1' }],
    );
  }
});

test('metadata that cannot be read costs one row', async () => {
  for (const json of [
    '',
    '{"text":',
    '[1]',
    '{"text":["a"]}',
    '{"text":"a","speaker":{}}',
    Buffer.of(0x22, 0xe9, 0x22),
  ]) {
    assert.deepEqual((await readJson(json)).map(brief), [['key', 'bad_metadata']]);
  }
});

test('oversized members are dropped without being held', async () => {
  const big = await readJson(Buffer.alloc(LIMITS.jsonBytes + 1, ' '));
  assert.deepEqual(big.map(brief), [['key', 'too_large']]);

  const block = Buffer.alloc(2 ** 22, 1);
  const blocks = LIMITS.entryBytes / block.length + 1;
  const writer = pack();
  writer.on('error', () => {}).entry({ name: 'big.wav', size: blocks * block.length });
  const header = await new Promise<Uint8Array>((resolve) => writer.once('data', (data) => resolve(data as Uint8Array)));
  const rest = await named('big.json', 'a.wav', 'a.json');
  const before = process.memoryUsage().arrayBuffers;
  async function* stream() {
    yield header;
    for (let index = 0; index < blocks; index++) yield block;
    assert.ok(process.memoryUsage().arrayBuffers - before < 2 ** 26);
    yield rest;
  }
  const entries = await readTar({ ...memoryFile(rest), stream });
  assert.deepEqual(entries.map(brief), [
    ['big', 'too_large'],
    ['a', '2', '1'],
  ]);
});

test('a tar that is cut anywhere is an error, after only rows that are whole', async () => {
  const tar = gunzipSync(fixture('names-pax.tar.gz'));
  const whole = (await readTar(tar)).map(brief);
  const end = Math.ceil(tar.findLastIndex((byte) => byte !== 0) / 512) * 512 + 1024;
  for (let length = 0; length < end; length += 128) {
    const seen: Entry[] = [];
    const entries = tarEntries(memoryFile(tar.subarray(0, length)), everything, undefined, never);
    await assert.rejects(collect(entries, seen), shardError(/^shard is .*(cut short|empty)/));
    assert.deepEqual(seen.map(brief), whole.slice(0, seen.length));
    // The last row but one is a link, and following it takes the whole tar.
    if (length === end - 128) assert.equal(seen.length, whole.length - 2);
  }
  const compressed = fixture('names-pax.tar.gz');
  for (let length = compressed.length - 1; length > 0; length -= 7) {
    await assert.rejects(readTar(compressed.subarray(0, length)), shardError(/cut short/));
  }
  const unfilled = Buffer.concat([(await tarOf(rows(2))).subarray(0, -1024), Buffer.alloc(2 ** 24)]);
  await assert.rejects(readTar(unfilled), shardError(/cut short/));
});

test('other files are not taken for tars, and empty or joined tars are whole', async () => {
  for (const bytes of [fixture('converted.parquet'), Buffer.from('<html>'), gzipSync('text '.repeat(999))]) {
    await assert.rejects(readTar(bytes), shardError(/not a tar/));
  }
  await assert.rejects(readTar((await tarOf(rows(3))).fill(7, 2560, 2570)), shardError(/damaged after byte 2560/));
  assert.deepEqual(await readTar(await tarOf([])), []);
  assert.equal((await readTar(Buffer.concat([await tarOf(rows(2)), await tarOf(rows(3))]))).length, 5);
});

for (const compress of [false, true]) {
  test(`a ${compress ? 'tar.gz' : 'tar'} is read on demand, and its stream is closed or its error passed on`, async () => {
    const tar = await tarOf(rows(400, 50_000));
    const file = memoryFile(compress ? gzipSync(tar, { level: 0 }) : tar);
    let given = never;
    const stream = (offset: number, signal: AbortSignal) => {
      given = signal;
      return file.stream(offset, signal);
    };
    for await (const _ of tarEntries({ ...file, stream }, everything, undefined, never)) {
      await new Promise((resolve) => setTimeout(resolve, 50));
      break;
    }
    assert.ok(file.streamed < 2 ** 21, `read ${file.streamed} bytes ahead`);
    assert.ok(given.aborted);

    const failure = new RunError('no token');
    async function* failing() {
      yield await file.range(0, 200_000, never);
      throw failure;
    }
    await assert.rejects(readTar({ ...file, stream: failing }), (error) => error === failure);
  });
}
