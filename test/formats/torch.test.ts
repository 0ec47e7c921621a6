import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { RunError } from '../../src/core/errors.js';
import { withTorchArchive } from '../../src/formats/checkpoints/torch.js';
import { readTorchPickle } from '../../src/formats/checkpoints/torch-pickle.js';
import { repoPath, tempFolder } from '../support/files.js';

const fixture = (name: string) => repoPath('test/fixtures/torch', name);
const EXPECTED = Object.entries<{ shape: number[]; values: number[] }>(
  JSON.parse(readFileSync(fixture('expected.json'), 'utf8')),
);
const read = (file: string, name: string, shape: number[]) =>
  withTorchArchive(fixture(file), (weights) => [...weights.read(name, shape)]);

for (const file of ['nested.pt', 'protocol-4.pt']) {
  test(`${file} holds what torch.load finds: nested, strided and of every float type`, async () => {
    assert.equal(EXPECTED.length, 17);
    for (const [name, { shape, values }] of EXPECTED) assert.deepEqual(await read(file, name, shape), values, name);
    const names = ['model.0.weight', '0.weight', 'model', 'types.length', ''];
    const found = await withTorchArchive(fixture(file), (weights) => names.filter(weights.has));
    assert.deepEqual(found, ['model.0.weight']);
  });
}

test('reads a tensor saved on its own, and zip64', async () => {
  for (const file of ['bare.pt', 'zip64.pt']) assert.deepEqual(await read(file, '', [2]), [1.5, -2]);
});

test('names the file and the fault', async () => {
  await assert.rejects(read('code.pt', 'weight', [2]), /code.pt: its pickle asks for "__builtin__.print".*no code/);
  await assert.rejects(read('legacy.pt', '', [2]), /legacy.pt is a bare pickle.*save it again/);
  await assert.rejects(read('compressed.pt', '', [2]), /compressed.pt was compressed/);
  await assert.rejects(read('expected.json', '', [2]), /expected.json is not a sound torch archive/);
  await assert.rejects(read('nested.pt', 'model.2.bias', [3]), /tensor model.2.bias is missing/);
  await assert.rejects(read('nested.pt', 'model.0.weight', [2, 3]), /has shape \[3, 2\], not \[2, 3\]/);
  await assert.rejects(read('nested.pt', 'model.1.num_batches_tracked', []), /is torch.LongStorage/);
});

test('a dict that holds itself is searched once', () => {
  const keys = ['a', 'a.a', 'a.a.a'].map((key) => `\x8c${String.fromCharCode(key.length)}${key}h\x00s`);
  const find = readTorchPickle(Buffer.from(`\x80\x04}\x94${keys.join('')}.`, 'latin1'));
  assert.equal(find('a.'.repeat(60)), undefined);
});

test('a damaged file gives the right number of values or a clear error', async () => {
  const path = join(tempFolder(), 'damaged.pt');
  const files = ['nested.pt', 'protocol-4.pt', 'zip64.pt'].map((name) => readFileSync(fixture(name)));
  const edits = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.nat(255)), { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(fc.constantFrom(...files), edits, fc.nat(60_000), (original, changes, length) => {
    const file = Buffer.from(original);
    for (const [at, byte] of changes) file[at % file.length] = byte;
    writeFileSync(path, file.subarray(0, length));
    return withTorchArchive(path, (weights) =>
      EXPECTED.every(
        ([name, { shape, values }]) => !weights.has(name) || weights.read(name, shape).length === values.length,
      ),
    ).catch((error) => error instanceof RunError && error.message.startsWith(path));
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 600) });
});
