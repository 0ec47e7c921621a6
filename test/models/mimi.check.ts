import assert from 'node:assert/strict';
import { dirname } from 'node:path';
import { describe, test } from 'node:test';
import { fetchModel } from '../../src/io/models/fetch.js';
import { chooseDevices, resolveDevices } from '../../src/models/devices/devices.js';
import { gpuFiles } from '../../src/models/devices/gpu-files.js';
import { compileFor } from '../../src/models/graph/session.js';
import { gpuPlan, MIMI_PLANS } from '../../src/models/mimi/plans.js';
import { testContext } from '../support/context.js';
import { tempFolder } from '../support/files.js';
import { python } from '../support/python.js';
import {
  around,
  assertParity,
  CPU,
  EXPECTED,
  type Expected,
  encoderOf,
  KEEP_MEMORY,
  stageOf,
  TINY,
  WEBGPU,
} from './parity.js';

const REFERENCE = 'test/fixtures/mimi/reference.py';
const TEN_MINUTES = 600 * 24_000 + 1;

const reference = async (folder: string, window: 'default' | 'none', lengths: number[]): Promise<Expected[]> =>
  JSON.parse(await python(REFERENCE, ['encode', folder, window, ...lengths.map(String)], KEEP_MEMORY));

describe('Mimi against transformers', { concurrency: 2 }, () => {
  const published = async () =>
    dirname(
      (await fetchModel('kyutai/mimi', ['config.json', 'model.safetensors'], testContext())).paths['config.json']!,
    );

  test('kyutai/mimi on ten minutes', async () => {
    const model = await published();
    const { encode } = await stageOf({ model, codebooks: 32 });
    await assertParity(encode, await reference(model, 'default', [TEN_MINUTES]), 32);
  });

  test('kyutai/mimi around every boundary', async (t) => {
    const model = await published();
    const expected = await reference(model, 'default', [
      1,
      2,
      ...around(4, 20, 120, 960, 1920, 3840, 5760, 23_040),
      240_001,
      330_000,
    ]);
    for (const codebooks of [1, 8, 32]) {
      await t.test(`${codebooks} codebooks on CPU`, async () =>
        assertParity((await stageOf({ model, codebooks })).encode, expected, codebooks, codebooks === 32),
      );
    }
    await t.test('without a window', async () => {
      const whole = await reference(model, 'none', [330_000]);
      assert.notDeepEqual(whole[0]!.codes, expected.at(-1)!.codes, 'the reference must apply its window');
      await assertParity((await stageOf({ model, codebooks: 32, window: 'none' })).encode, whole, 32);
    });
    await t.test('with GPU tiles on CPU', async () =>
      assertParity(await encoderOf(model, MIMI_PLANS.webgpu), expected, 32),
    );
    // A software adapter is too slow for long clips or full tiles of the full-size model.
    await t.test('on WebGPU', async () => {
      const short = expected.filter(({ length }) => [1, 961, 1921, 23_041].includes(length));
      await assertParity(await encoderOf(model, gpuPlan(24), { compile: compileFor(WEBGPU) }), short, 32);
    });
  });

  test('seeded weights on WebGPU', async () => {
    assert.deepEqual(await resolveDevices('webgpu'), [WEBGPU]);
    for (const [window, expected] of [
      [250, EXPECTED.default],
      ['none', EXPECTED.none],
    ] as const) {
      await assertParity((await stageOf({ model: TINY, codebooks: 32, window }, WEBGPU)).encode, expected, 32);
    }
  });

  test('seeded weights on ten minutes', async () => {
    const expected = await reference(TINY, 'default', [TEN_MINUTES, 1921]);
    for (const device of [CPU, WEBGPU]) {
      await assertParity((await stageOf({ model: TINY, codebooks: 32 }, device)).encode, expected, 32);
    }
  });

  test('seeded weights of another shape', async () => {
    const model = tempFolder();
    const changes = {
      upsampling_ratios: [6, 5, 2],
      num_residual_layers: 2,
      kernel_size: 5,
      last_kernel_size: 7,
      head_dim: 12,
      sliding_window: 30,
      num_semantic_quantizers: 2,
      codebook_dim: 16,
      vector_quantization_hidden_dimension: 16,
      rope_parameters: { rope_type: 'default', rope_theta: 500 },
    };
    await python(REFERENCE, ['seed', model, JSON.stringify(changes)]);
    const expected = await reference(model, 'default', [1, ...around(60, 120), 50_001]);
    await assertParity((await stageOf({ model })).encode, expected, 8, true);
    await assertParity(await encoderOf(model, gpuPlan(8), { window: 30 }), expected, 32);
  });

  test('auto passes over a software adapter', { skip: gpuFiles().length > 0 }, async () => {
    const logs: string[] = [];
    assert.deepEqual(await chooseDevices(['/dev/dri/renderD128'], (line) => logs.push(line)), [CPU]);
    assert.match(logs.join(), /software/);
  });
});
