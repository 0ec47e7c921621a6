import { describe, test } from 'node:test';
import { withCheckpoint } from '../../src/formats/checkpoints/checkpoint.js';
import { compileFor } from '../../src/models/graph/session.js';
import { openSnac } from '../../src/models/snac/encoder.js';
import { gpuPlan, SNAC_PLANS } from '../../src/models/snac/plans.js';
import snac from '../../src/stages/snac.js';
import { tempFolder } from '../support/files.js';
import { python } from '../support/python.js';
import { around, assertParity, CPU, type Expected, KEEP_MEMORY, opened, WEBGPU } from './parity.js';

/** A seeded pytorch_model.bin, with those changes to the published shape, and what the package makes of the clips. */
async function reference(changes: object, lengths: number[]): Promise<{ model: string; expected: Expected[] }> {
  const model = tempFolder();
  const args = [model, JSON.stringify(changes), ...lengths.map(String)];
  return { model, expected: JSON.parse(await python('test/fixtures/snac/reference.py', args, KEEP_MEMORY)) };
}

describe('SNAC against the snac package', { concurrency: 2 }, () => {
  test('at full size', async (t) => {
    const { model, expected } = await reference({}, [1, ...around(512, 2048, 6144, 16_384), 30_000, 440_000]);
    const { encode, prepared } = await opened(snac, { model });
    const { config, path } = prepared.assets;
    await t.test('on CPU', () => assertParity(encode, expected, 3, true));
    await t.test('with GPU tiles on CPU', () =>
      withCheckpoint(path, async (weights) =>
        assertParity(await openSnac(config, weights, SNAC_PLANS.webgpu, compileFor(CPU)), expected, 3),
      ),
    );
    // A software adapter is too slow for long clips or full tiles of the full-size model.
    const short = expected.filter(({ length }) => [1, 2048, 2049, 30_000].includes(length));
    await t.test('on WebGPU', () =>
      withCheckpoint(path, async (weights) =>
        assertParity(await openSnac(config, weights, gpuPlan(16), compileFor(WEBGPU)), short, 3),
      ),
    );
  });

  test('narrow, on two minutes', async () => {
    const { model, expected } = await reference({ encoder_dim: 4, decoder_dim: 16, codebook_size: 256 }, [
      120 * 24_000 + 1,
      600_000,
      2049,
    ]);
    await assertParity((await opened(snac, { model })).encode, expected, 3);
    await assertParity((await opened(snac, { model }, WEBGPU)).encode, expected.slice(1), 3);
  });

  test('of other shapes', async () => {
    const shape = { encoder_rates: [3, 2, 7], decoder_dim: 16, vq_strides: [8, 4, 2, 1], codebook_size: 512 };
    for (const changes of [{ encoder_dim: 6 }, { encoder_dim: 8, depthwise: false }]) {
      const { model, expected } = await reference({ ...shape, ...changes }, [1, ...around(42, 336), 20_001]);
      await assertParity((await opened(snac, { model })).encode, expected, 4, true);
    }
  });
});
