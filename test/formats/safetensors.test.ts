import assert from 'node:assert/strict';
import { truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { RunError } from '../../src/core/errors.js';
import { withSafetensors } from '../../src/formats/checkpoints/safetensors.js';
import { tempFolder } from '../support/files.js';

const path = join(tempFolder(), 'model.safetensors');

function fileOf(header: unknown, data: Uint8Array = DATA): Buffer {
  const json = Buffer.from(JSON.stringify(header));
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(json.length));
  return Buffer.concat([length, json, data]);
}

function read(file: Uint8Array, name: string, shape: number[]): Promise<number[]> {
  writeFileSync(path, file);
  return withSafetensors(path, (weights) => [...weights.read(name, shape)]);
}

const HEADER = {
  __metadata__: { format: 'pt' },
  half: { dtype: 'F16', shape: [7], data_offsets: [0, 14] },
  single: { dtype: 'F32', shape: [2, 1], data_offsets: [14, 22] },
  brain: { dtype: 'BF16', shape: [2], data_offsets: [22, 26] },
  count: { dtype: 'I16', shape: [], data_offsets: [26, 28] },
};
const DATA = Buffer.from('003c00c0ff7b0100008000fc007e' + '0000c03f000020c1' + '803f49c0' + '0100', 'hex');
const FILE = fileOf(HEADER);

test('reads F32, F16 and BF16, at any alignment', async () => {
  assert.deepEqual(await read(FILE, 'single', [2, 1]), [1.5, -10]);
  assert.deepEqual(await read(FILE, 'half', [7]), [1, -2, 65_504, 2 ** -24, -0, Number.NEGATIVE_INFINITY, Number.NaN]);
  assert.deepEqual(await read(FILE, 'brain', [2]), [1, -3.140625]);
});

test('reads only what is asked for, wherever it lies', async () => {
  const far = 5 * 2 ** 30;
  const file = fileOf({ last: { dtype: 'F32', shape: [1], data_offsets: [far, far + 4] } }, new Uint8Array(0));
  writeFileSync(path, file);
  truncateSync(path, file.length + far + 4);
  assert.deepEqual(await withSafetensors(path, (weights) => weights.read('last', [1])), Float32Array.of(0));
});

test('names the tensor and the fault', async () => {
  const huge = fileOf({ huge: { dtype: 'F32', shape: [2 ** 40], data_offsets: [0, 2 ** 42] } });
  const short = fileOf({ short: { dtype: 'F32', shape: [2], data_offsets: [0, 4] } });
  await assert.rejects(read(FILE, 'constructor', [1]), /model.safetensors: tensor constructor is missing/);
  await assert.rejects(read(FILE, 'single', [2]), /tensor single has shape \[2, 1\], not \[2\]/);
  await assert.rejects(read(FILE, 'count', []), /tensor count is I16/);
  await assert.rejects(read(short, 'short', [2]), /tensor short takes 4 bytes, not 8/);
  await assert.rejects(read(huge, 'huge', [2 ** 40]), /ends before tensor huge does/);
  await assert.rejects(read(Buffer.from('version https://git-lfs.github.com/spec/v1'), 'x', []), /header claims/);
  await assert.rejects(read(Buffer.alloc(0), 'x', []), /ends before its header does/);
});

test('a damaged file gives the right number of values or a clear error', async () => {
  const edit = fc.tuple(fc.nat(FILE.length - 1), fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('019-e[]{},"'))));
  const edited = fc.tuple(fc.array(edit, { maxLength: 3 }), fc.nat(FILE.length * 3)).map(([edits, length]) => {
    const file = Buffer.from(FILE);
    for (const [at, byte] of edits) file[at] = byte;
    return file.subarray(0, length);
  });
  const offsets = fc.array(fc.oneof(fc.nat(30), fc.maxSafeInteger(), fc.double()), { maxLength: 3 });
  const entry = fc.oneof(
    fc.jsonValue(),
    offsets.map((data_offsets) => ({ ...HEADER.single, data_offsets })),
  );
  const headers = fc.oneof(fc.jsonValue(), fc.record({ single: entry })).map((header) => fileOf(header));
  const property = fc.asyncProperty(fc.oneof(edited, headers), (file) =>
    read(file, 'single', [2, 1]).then(
      (values) => values.length === 2,
      (error) => error instanceof RunError && error.message.startsWith(path),
    ),
  );
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});
