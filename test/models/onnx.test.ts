import assert from 'node:assert/strict';
import { appendFileSync, cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import type { NumberArray, Value } from '../../src/core/clip.js';
import { RunError } from '../../src/core/errors.js';
import { toRows } from '../../src/core/rows.js';
import { openCustom } from '../../src/models/custom/encoder.js';
import { externalFiles } from '../../src/models/custom/files.js';
import { declaration } from '../../src/models/custom/options.js';
import { openSession } from '../../src/models/graph/session.js';
import onnx from '../../src/stages/onnx.js';
import { testContext } from '../support/context.js';
import { repoPath, tempFolder } from '../support/files.js';
import { CPU, clipOf, opened } from './parity.js';

type Row = { features: number[][]; codes: number[][]; mean: number[]; level: number };

const FOLDER = repoPath('test/fixtures/onnx');
const EXPECTED: { lengths: number[]; alone: Row[]; fixed: Row } = JSON.parse(
  readFileSync(join(FOLDER, 'expected.json'), 'utf8'),
);
const CLIPS = EXPECTED.lengths.map((length) => clipOf({ length }));
const FRAMES = { frameRate: 50, window: 400 };
const OUTPUTS = {
  features: { axes: ['batch', 'time', 'filter'], ...FRAMES },
  codes: { axes: ['filter', 'batch', 'time'], dtype: 'int16', ...FRAMES },
  summary: { from: 'mean', axes: ['batch', 'filter'] },
  level: { axes: ['batch'] },
};
const INPUTS = { plain: {}, fixed: {}, lengths: { lengths: 'sizes' }, mask: { mask: 'valid' } };
type Name = keyof typeof INPUTS;

const declared = (name: Name) => ({ rate: 16_000, inputs: { audio: 'audio', ...INPUTS[name] }, outputs: OUTPUTS });
const optionsOf = (name: Name) => ({ model: join(FOLDER, `${name}.onnx`), ...declared(name) });

function assertRow(columns: Record<string, Value>, { features, codes, mean, level }: Row): void {
  const lists = (cell?: Value) => toRows(cell).map((row) => [...row]);
  assert.deepEqual(lists(columns.codes), codes);
  assert.equal(lists(columns.features).length, features.length);
  const actual = [...lists(columns.features).flat(), ...(columns.summary as NumberArray), columns.level as number];
  const expected = [...features.flat(), ...mean, level];
  assert.ok(actual.length === expected.length && expected.every((value, i) => Math.abs(value - actual[i]!) < 1e-6));
}

/** The encoder in this process. `watch` first sees the shape of each batch. */
async function watched(name: Name, watch: (shape: readonly number[]) => void, changes = {}) {
  const session = await openSession(optionsOf(name).model, CPU);
  let opening = true;
  const encode = await openCustom(declaration.parse({ ...declared(name), ...changes }), {
    ...session,
    async call(feeds, wanted) {
      if (!opening) watch(feeds.audio!.shape);
      return session.call(feeds, wanted);
    },
  });
  opening = false;
  return encode;
}

for (const name of ['plain', 'lengths', 'mask'] as const) {
  test(`${name}.onnx gives each clip what PyTorch gives it alone`, async () => {
    const results = await (await opened(onnx, optionsOf(name))).batch([...CLIPS, new Float32Array(399)]);
    assert.match(results.pop()!.drop!.detail, /399 samples are less than a frame of features/);
    for (const [i, columns] of results.entries()) assertRow(columns, EXPECTED.alone[i]!);
  });
}

test('clips of similar length are batched, but only if the model is told of padding', async () => {
  async function batchesOf(name: Name, changes = {}) {
    const shapes: string[] = [];
    await (await watched(name, (shape) => shapes.push(`${shape[0]}x${shape.at(-1)}`), changes))(CLIPS);
    return shapes.join(' ');
  }
  assert.equal(await batchesOf('lengths'), '1x5000 4x3600 2x720 1x400');
  assert.equal(await batchesOf('mask', { batchSeconds: 0.5 }), '1x5000 2x3600 2x3000 2x720 1x400');
  assert.match(await batchesOf('plain'), /^(1x\d+ ?){8}$/);
});

test('a model that takes lengths and ignores them gets each clip alone', async () => {
  const session = await openSession(optionsOf('lengths').model, CPU);
  const encode = await openCustom(declaration.parse(declared('lengths')), {
    ...session,
    call(feeds, wanted) {
      (feeds.sizes!.data as BigInt64Array).fill(BigInt(feeds.audio!.shape.at(-1)!));
      return session.call(feeds, wanted);
    },
  });
  for (const [i, result] of (await encode(CLIPS)).entries()) {
    assert.ok('columns' in result);
    assertRow(result.columns, EXPECTED.alone[i]!);
  }
});

test('a model of one input length gets padding, whose frames are cut off', async () => {
  const [fits, long] = await (await opened(onnx, optionsOf('fixed'))).batch([CLIPS[0]!, CLIPS.at(-1)!]);
  const { features, codes } = EXPECTED.fixed;
  const frames = EXPECTED.alone[0]!.features.length;
  assertRow(fits!, {
    ...EXPECTED.fixed,
    features: features.slice(0, frames),
    codes: codes.map((row) => row.slice(0, frames)),
  });
  assert.equal(long!.drop?.reason, 'too_large');
});

test('lack of memory shrinks the batches, a bad clip is rejected, and a broken device ends the run', async () => {
  let failures = 0;
  const encode = await watched('lengths', ([count]) => {
    if (count! > 2 && ++failures) throw new Error('CUDA failure 2: out of memory');
  });
  for (const [i, result] of [...(await encode(CLIPS)), ...(await encode(CLIPS))].entries()) {
    assert.ok('columns' in result);
    assertRow(result.columns, EXPECTED.alone[i % CLIPS.length]!);
  }
  assert.equal(failures, 1);

  const outputs = { level: OUTPUTS.level };
  const [short, good] = await (await opened(onnx, { ...optionsOf('plain'), outputs })).batch([
    new Float32Array(9),
    CLIPS[0]!,
  ]);
  assert.deepEqual([short!.drop?.reason, good!.drop], ['model_failed', undefined]);
  const broken = await watched('plain', () => assert.fail('device lost'));
  await assert.rejects(broken(CLIPS), /fails on silence: device lost/);
});

test('a wrong declaration is an error that says what the model has', async () => {
  const features = (changes: object) => ({ outputs: { features: { ...OUTPUTS.features, ...changes } } });
  for (const [changes, message] of [
    [{ inputs: { audio: 'audio' } }, /names audio, but the model takes audio, sizes/],
    [{ inputs: { audio: 'sizes', lengths: 'audio' } }, /sizes is int64 with 1 axes, but `audio` is for float32/],
    [features({ from: 'hidden' }), /no output hidden, only features, codes/],
    [features({ axes: ['batch', 'time'] }), /gave float32 \[2, 99, 3\]: `axes` names 2/],
    [features({ axes: ['time', 'batch', 'filter'] }), /`batch` should be an axis of 2/],
    [features({ window: undefined }), /32000 samples should give 100 steps/],
    [features({ frameRate: undefined }), /`frameRate` is needed/],
    [{ outputs: { mean: { axes: ['batch', 'filter'], dtype: 'int32' } } }, /is no int32/],
  ] as const) {
    await assert.rejects(
      watched('lengths', () => {}, changes),
      message,
    );
  }
});

test('weights in a file of their own are fingerprinted, and found behind links as in the Hub cache', async () => {
  const cache = tempFolder();
  const model = join(cache, 'snapshot');
  mkdirSync(join(model, 'onnx'), { recursive: true });
  for (const [i, name] of ['mask.onnx', 'mask.data'].entries()) {
    cpSync(join(FOLDER, name), join(cache, 'blobs', `${i}`));
    symlinkSync(`../../blobs/${i}`, join(model, 'onnx', name));
  }
  const options = { ...optionsOf('mask'), model, file: 'onnx/mask.onnx' };
  const { prepared, batch } = await opened(onnx, options);
  assertRow((await batch(CLIPS))[0]!, EXPECTED.alone[0]!);
  appendFileSync(join(cache, 'blobs/1'), 'x');
  assert.notDeepEqual(
    (await onnx.prepare!(onnx.options.parse(options), testContext(), {})).settings,
    prepared.settings,
  );
});

test('a damaged model gives a list of files in its folder, or a clear error', async () => {
  const original = readFileSync(join(FOLDER, 'mask.onnx'));
  const path = join(tempFolder(), 'model.onnx');
  writeFileSync(path, original.toString('latin1').replace('mask.data', '../k.data'), 'latin1');
  await assert.rejects(externalFiles(path), /weights are outside its folder/);
  const property = fc.asyncProperty(fc.array(fc.tuple(fc.nat(original.length - 1), fc.nat(255))), (edits) => {
    const file = Buffer.from(original);
    for (const [at, byte] of edits) file[at] = byte;
    writeFileSync(path, file);
    return externalFiles(path).then(Array.isArray, (error) => error instanceof RunError);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
