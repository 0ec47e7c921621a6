import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { describe, it, type TestContext } from 'node:test';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { decodeAudio } from '../../src/audio/decode.js';
import { ShardError } from '../../src/core/errors.js';
import type { Entry } from '../../src/core/source.js';
import { Metrics } from '../../src/runtime/metrics/metrics.js';
import manifest from '../../src/sources/manifest.js';
import yodas2 from '../../src/sources/yodas2.js';
import { testContext } from '../support/context.js';
import { RATE, wavOf } from '../support/corpus.js';
import { type FileServerOptions, serveFiles } from '../support/file-server.js';
import { tempFolder } from '../support/files.js';
import { serveHub } from '../support/hub-server.js';
import { runHere } from '../support/run.js';
import { labelled, readAll, type Tree, tree } from './corpus-support.js';
import { brief, clipsOf, collect, dropsOf, never } from './support.js';

process.env.WAVEMILL_RETRY_SCALE = '0.001';

async function serve(t: TestContext, files: Tree, options?: FileServerOptions) {
  const server = await serveFiles(tree(files), options);
  t.after(() => server.close());
  return server;
}
const listOf = (...references: string[]) => references.map((reference) => `${reference}|x\n`).join('');
const contents = (entries: Entry[]) => entries.map((entry) => brief(entry).at(-1));

describe("a manifest's audio", () => {
  it('is looked for under the roots in order, then beside the manifest', async () => {
    const audioRoot = [tree({ 'a.wav': 'first' }), tree({ 'a.wav': 'second', 'b.wav': 'second' })];
    const root = tree({ 'm/a.wav': 'beside', 'm/c.wav': 'beside', 'up.wav': 'up', 'm/.e\u0301.wav': 'decomposed' });
    tree(
      {
        'm/list': listOf(
          'a',
          'b',
          './c.wav',
          '../up.wav',
          '.\u00e9.wav',
          pathToFileURL(join(root, 'up.wav')).href,
          'a\x01/b',
        ),
      },
      root,
    );
    const { entries } = await readAll(manifest, { files: join(root, 'm/list'), audioRoot });
    assert.deepEqual(contents(entries), ['first', 'second', 'beside', 'up', 'decomposed', 'up', 'missing_audio']);
  });

  it('may have its ending in the other letter case', async () => {
    const root = tree({ list: listOf('a.wav', 'b.MP3'), 'a.WAV': 'upper', 'b.mp3': 'lower' });
    assert.deepEqual(contents((await readAll(manifest, { files: join(root, 'list') })).entries), ['upper', 'lower']);
  });

  it('comes from a server through faults, and only that server gets the headers', async (t) => {
    process.env.TEST_KEY = 'secret-key';
    const other = await serve(t, labelled('far.wav'));
    const list = listOf('a', 'b #1?', 'gone.wav', `${other.url}/far.wav?token=hidden`, 's3://bucket/a.wav');
    const own = await serve(
      t,
      { ...labelled('set/wavs/a.wav', 'set/wavs/b #1?.wav'), 'set/m.csv': list },
      { require: { key: 'secret-key' } },
    );
    own.failRandomly({ seed: 3, rate: 0.2 });
    const { entries } = await readAll(manifest, {
      files: `${own.url}/set/m.csv`,
      headers: { key: { env: 'TEST_KEY' } },
    });
    assert.deepEqual(contents(entries), [
      'set/wavs/a.wav',
      'set/wavs/b #1?.wav',
      'missing_audio',
      'far.wav',
      'missing_audio',
    ]);
    assert.ok(own.faultCount > 0);
    assert.deepEqual(
      other.requests.map(({ headers }) => headers.key),
      [undefined],
    );
    const { id, path } = clipsOf(entries)[2]!;
    assert.deepEqual([id, path], ['far', `${other.url}/far.wav`]);
  });

  it('is looked for again once a run that found none has been given its root', async () => {
    const [files, path] = [join(tree({ list: listOf('a', 'b') }), 'list'), tempFolder()];
    const run = (audioRoot?: string) =>
      runHere({ source: { manifest: { files, audioRoot } }, sink: { arrow: { path } } }, { metrics: new Metrics() });
    assert.match((await run()).message, /list line 1: a is not in .*`audioRoot` names other places/);
    const { status, written, rejected } = await run(tree(labelled('a.wav', 'b.wav')));
    assert.deepEqual([status, written, rejected], ['complete', 2, 0]);
  });

  it('is not taken from outside the roots on the word of a server', async (t) => {
    const disk = tree({ 'root/a.wav': 'inside', 'private.wav': 'outside' });
    const outside = join(disk, 'private.wav');
    const server = await serve(t, { 'm.csv': listOf('a.wav', '../private.wav', outside, pathToFileURL(outside).href) });
    const { entries } = await readAll(manifest, { files: `${server.url}/m.csv`, audioRoot: join(disk, 'root') });
    assert.deepEqual(contents(entries), ['inside', 'missing_audio', 'missing_audio', 'missing_audio']);
  });

  it('is not taken from a private host on the word of another, directly or by a redirect', async (t) => {
    const inner = await serve(t, labelled('a.wav'));
    const audioRoot = inner.url.replace('127.0.0.1', 'localhost');
    const hop = createServer((_, response) => response.writeHead(302, { location: `${audioRoot}/a.wav` }).end());
    await once(hop.listen(0, '127.0.0.1'), 'listening');
    t.after(() => hop.close().closeAllConnections());
    const list = listOf(`${audioRoot}/a.wav`, `http://127.0.0.1:${(hop.address() as AddressInfo).port}/b.wav`);
    const files = `${(await serve(t, { list })).url}/list`;
    assert.deepEqual(contents((await readAll(manifest, { files })).entries), ['missing_audio', 'missing_audio']);
    assert.equal(inner.requests.length, 0);
    for (const options of [{ files, audioRoot }, { files: join(tree({ list }), 'list') }]) {
      assert.deepEqual(contents((await readAll(manifest, options)).entries), ['a.wav', 'a.wav']);
    }
  });

  it('is not called missing while its server is failing', async (t) => {
    const server = await serve(t, labelled('a.wav'));
    server.failRandomly({ seed: 1, rate: 1, kinds: ['error'] });
    const files = join(tree({ list: listOf('a.wav') }), 'list');
    await assert.rejects(readAll(manifest, { files, audioRoot: server.url }), ShardError);
  });

  it('comes from a gated audio folder on the Hub', async (t) => {
    const hub = await serveHub();
    t.after(() => hub.close());
    Object.assign(process.env, hub.env);
    const files = {
      'train/metadata.csv': Buffer.from('file_name,text\nx/a.wav,hi'),
      'train/x/a.wav': Buffer.from('sound'),
    };
    hub.add('me/folder', files, { gated: true });
    const { entries } = await readAll(manifest, { files: 'hf://datasets/me/folder/*/metadata.csv' });
    assert.deepEqual(entries.map(brief), [['x/a', 'hi', 'sound']]);
  });
});

/** Three seconds in which each sample is its own number. */
const ramp = wavOf(Int16Array.from({ length: 3 * RATE }, (_, i) => i));

/** The id with the first sample's number and the count of samples, or with the reason. */
async function pieceOf(entry: Entry) {
  if ('drop' in entry) return [entry.id, entry.drop.reason];
  const { samples, rate } = await decodeAudio(entry.clip.encoded!);
  const first = samples[0]! * 2 ** 15;
  assert.ok(rate === RATE && samples.every((sample, i) => sample * 2 ** 15 === first + i));
  assert.equal(entry.clip.duration, samples.length / RATE);
  return [entry.clip.id, first, samples.length];
}

describe('segments', () => {
  it('are cut exactly, from recordings that are fetched once for all shards', async (t) => {
    const server = await serve(t, { 'r.wav': ramp, 's.wav': ramp, 'bad.wav': '<html>' });
    const times = [
      ['r', 0.5, 1],
      ['s', 0, 3],
      ['r', 2, null],
      ['r', 2.5, 0.55],
      ['r', 1, 0],
      ['r', 2.5, 1],
      ['r', 4, 1],
      ['s', 'soon', 1],
      ['bad', 1, 1],
      ['bad', 2, 1],
    ];
    const jsonl = times.map(([name, offset, duration]) =>
      JSON.stringify({ audio_filepath: `${name}.wav`, text: '', offset, duration }),
    );
    const files = join(tree({ 'm.jsonl': jsonl.join('\n') }), 'm.jsonl');
    const { entries, shards } = await readAll(
      manifest,
      { files, audioRoot: server.url, shardKilobytes: 0.2 },
      { resume: true },
    );
    assert.deepEqual(await Promise.all(entries.map(pieceOf)), [
      ['r-500', 4000, 8000],
      ['s', 0, 24000],
      ['r-2000', 16000, 8000],
      ['r-2500', 20000, 4000],
      ['r-1000', 'empty_audio'],
      ['r-2500', 'truncated_audio'],
      ['r-4000', 'truncated_audio'],
      ['m.jsonl:8', 'bad_metadata'],
      ['bad-1000', 'undecodable_audio'],
      ['bad-2000', 'undecodable_audio'],
    ]);
    assert.ok(shards.length > 2);
    assert.deepEqual(server.requests.map(({ path }) => path).sort(), ['/bad.wav', '/r.wav', '/s.wav']);
    const clips = clipsOf(entries);
    assert.deepEqual(
      clips.map(({ path }) => path),
      [undefined, `${server.url}/s.wav`, undefined, undefined],
    );
    await assert.rejects(decodeAudio(clips[0]!.encoded!, 0), /give `channel` to the source/);
  });

  it('take a start and an end once told to, and no number that could be read two ways', async () => {
    const csv = 'audio,text,Start,End\nr,a,"0,5",0:01.5\nr,b,"1,000",2\nr,c,2,1\nr,d,,1';
    const files = join(tree({ 'r.wav': ramp, 'm.csv': csv }), 'm.csv');
    assert.match((await readAll(manifest, { files })).logs.join(), /files are read whole.*offset: Start/);
    const { entries } = await readAll(manifest, { files, fields: { offset: 'start', end: 'end' } });
    assert.deepEqual(await pieceOf(entries[0]!), ['r-500', 4000, 8000]);
    assert.match(
      dropsOf(entries)
        .map(({ detail }) => detail)
        .join('\n'),
      /line 3: start is "1,000".*\n.*before its start.*\n.*has no start/,
    );
  });

  it('of YODAS2 come from a tar and its list', async () => {
    const tar = pack();
    for (const name of ['./unlisted.wav', './._Y-1.wav', './Y-1.wav', './Y2.wav']) tar.entry({ name }, ramp);
    tar.finalize();
    const chunks: Uint8Array[] = [];
    for await (const chunk of tar) chunks.push(chunk as Uint8Array);
    const list = [
      { audio_id: 'Y2', text: { 'Y2-00000-00000100-00000250': 'b' } },
      { audio_id: 'gone', text: { 'gone-00000-00000000-00000100': 'c' } },
      {
        audio_id: 'Y-1',
        text: {
          'Y-1-00000-00000007-00000036': 'a',
          'Y-1-00026-00003279-00003279': '',
          'Y-1-00027-00003279-00003300': '',
        },
      },
    ];
    const root = tree({ 'audio/0.tar.gz': gzipSync(Buffer.concat(chunks)), 'text/0.json': JSON.stringify(list) });
    const files = join(root, 'audio/*.tar.gz');
    const { entries } = await readAll(yodas2, { files }, { resume: true });
    assert.deepEqual(await Promise.all(entries.map(pieceOf)), [
      ['unlisted', 'missing_text'],
      ['Y-1-00000-00000007-00000036', 560, 2320],
      ['Y-1-00026-00003279-00003279', 'empty_audio'],
      ['Y-1-00027-00003279-00003300', 'truncated_audio'],
      ['Y2-00000-00000100-00000250', 8000, 12000],
      ['gone-00000-00000000-00000100', 'missing_audio'],
    ]);

    tree({ 'text/0.json': JSON.stringify(list.slice(1)) }, root);
    const source = await yodas2.open({ files }, [], testContext());
    await assert.rejects(collect(source.read(0, entries[1]!.cursor, never)), /segment list.*changed/);
  });
});
