// test/tacotron2 has the checks against numpy itself, in both directions.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import fc from 'fast-check';
import { RunError } from '../../src/core/errors.js';
import { decodeNpy, encodeNpy, npyHeader, packNpz, unpackNpz } from '../../src/formats/npy.js';
import { decodeRows, encodeRows } from '../../src/formats/npy-rows.js';
import { decodeSample, encodeSample } from '../../src/formats/tacotron2.js';
import { DATASET } from '../tacotron2/support.js';

test('arrays and rows come back as they went in', () => {
  const data = fc.oneof(fc.uint8Array(), fc.int16Array(), fc.bigInt64Array(), fc.float32Array(), fc.float64Array());
  const rows = fc.array(fc.int32Array({ minLength: 1, maxLength: 3 }), { minLength: 1 });
  const property = fc.property(data, rows, fc.boolean(), (data, rows, compress) => {
    const array = { data, shape: data.length === 1 ? [] : [1, data.length] };
    const members = unpackNpz(packNpz({ array, file: encodeNpy(array), rows: encodeRows(rows) }, compress), 'a');
    assert.deepEqual([decodeNpy(members.get('array')!, 'a'), decodeNpy(members.get('file')!, 'a')], [array, array]);
    assert.deepEqual(decodeRows(members.get('rows')!, 'a'), rows);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('names what it cannot read, and calls nothing that a pickle names', () => {
  const file = (dtype: string, shape: number[], body: string) =>
    Buffer.concat([npyHeader(dtype, shape), Buffer.from(body, 'latin1')]);
  assert.throws(() => decodeNpy(file('>f4', [1], '....'), 'a.npy'), /a.npy has the dtype ">f4"/);
  assert.throws(() => decodeNpy(file('<f4', [2 ** 40], '....'), 'a.npy'), /4 bytes are not/);
  assert.throws(() => decodeRows(file('|u1', [2 ** 40, 0], ''), 'a.npy'), /its shape is/);
  assert.throws(
    () => decodeRows(file('|O', [1], '\x80\x03cfractions\nFraction\n)R.'), 'a.npy'),
    /"fractions.Fraction"/,
  );
});

test('a damaged clip gives a clip or an error that names it', () => {
  const members = Object.fromEntries(unpackNpz(readFileSync(`${DATASET}/ann/two.npz`), 'two'));
  members.mel = encodeNpy({ data: new Float32Array(4), shape: [2, 2] });
  const sample = decodeSample(packNpz(members), 'two');
  const edits = fc.array(fc.tuple(fc.nat(9999), fc.nat(255)), { minLength: 1, maxLength: 3 });
  const property = fc.property(fc.constantFrom(packNpz(members), encodeSample(sample, true)), edits, (whole, edits) => {
    const file = Buffer.from(whole);
    for (const [at, byte] of edits) file[at % file.length] = byte;
    try {
      return decodeSample(file, 'clip.npz').tokens.length > 0;
    } catch (error) {
      return error instanceof RunError && error.message.includes('clip.npz');
    }
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});
