import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import type { SourceSpec } from '../../src/core/source.js';
import parquet from '../../src/sources/parquet.js';
import webdataset from '../../src/sources/webdataset.js';
import { testContext } from '../support/context.js';
import { serveFiles } from '../support/file-server.js';
import { tempFolder } from '../support/files.js';
import { seeded } from '../support/random.js';
import { writeShard } from '../support/shards.js';
import { brief, clipsOf, collect, never } from './support.js';

const random = seeded(1);
const noise = () => Buffer.from(Array.from({ length: 5000 }, () => random() * 256));
const rows = Array.from({ length: 100 }, (_, index) => ({
  id: `${index}`,
  sentence: `text ${index}`,
  score: index / 4,
  audio: Buffer.concat([Buffer.from(`audio ${index}`.padEnd(400)), noise()]),
}));
const expected = rows.map(({ id, sentence }) => [id, sentence, `audio ${id}`]);

const FORMATS: [ending: string, spec: SourceSpec][] = [
  ['tar', webdataset],
  ['tar.gz', webdataset],
  ['parquet', parquet],
];

for (const [ending, spec] of FORMATS) {
  test(`${ending} over HTTP: a cut connection, a resume and an abort`, async (t) => {
    const folder = tempFolder();
    await writeShard(join(folder, `a.${ending}`), rows, 20);
    const server = await serveFiles(folder);
    t.after(() => server.close());
    const options = spec.options.parse({ files: `${server.url}/a.${ending}`, fields: { text: 'sentence' } });
    assert.deepEqual(spec.settings(options), { fields: { text: 'sentence' } });
    const source = await spec.open(options, ['score'], testContext());
    t.after(() => source.close());

    server.fail({ kind: 'cut' });
    const entries = await collect(source.read(0, undefined, never));
    assert.equal(server.faults.cut, 1);
    assert.deepEqual(entries.map(brief), expected);
    assert.deepEqual(clipsOf(entries)[3]!.meta, { score: 0.75 });

    const before = server.bytesServed;
    assert.deepEqual((await collect(source.read(0, entries[79]!.cursor, never))).map(brief), expected.slice(80));
    if (ending !== 'tar.gz') assert.ok(server.bytesServed - before < source.shards[0]!.size! / 4);

    server.fail({ kind: 'stall' });
    const signal = AbortSignal.timeout(100);
    await assert.rejects(collect(source.read(0, undefined, signal)), (error) => error === signal.reason);
  });
}

for (const [ending, spec] of FORMATS) {
  test(`many small ${ending} files on a server are read at once, each in one request`, async (t) => {
    const folder = tempFolder();
    for (let i = 0; i < 10; i++) await writeShard(join(folder, `${i}.${ending}`), rows.slice(10 * i, 10 * i + 10), 3);
    const server = await serveFiles(folder);
    t.after(() => server.close());
    const options = spec.options.parse({ files: `${server.url}/{0..9}.${ending}`, fields: { text: 'sentence' } });
    const source = await spec.open(options, [], testContext());
    t.after(() => source.close());
    assert.equal(source.readers, 10);

    const before = server.requests.length;
    const shards = await Promise.all(source.shards.map((_, i) => collect(source.read(i, undefined, never))));
    assert.deepEqual(shards.flat().map(brief), expected);
    assert.equal(server.requests.length - before, 10);
    assert.deepEqual((await collect(source.read(1, shards[1]![3]!.cursor, never))).map(brief), expected.slice(14, 20));
  });
}
