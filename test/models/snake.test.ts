import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { snakeKernel } from '../../src/models/snac/snake-kernel.js';

const floats = (most: number) => fc.float({ min: -most, max: most, noNaN: true });
const ordinary = fc.noBias(fc.integer({ min: -20_000, max: 20_000 })).map((thousandths) => thousandths / 1000);

test('the kernel is as close to the definition as float32 allows, for alphas from zero to huge', async () => {
  const alphas = fc.array(fc.oneof(ordinary, floats(4096), fc.constant(0)), { minLength: 8, maxLength: 8 });
  const inputs = fc.array(fc.oneof(ordinary, floats(4096)), { minLength: 24, maxLength: 24 });
  const property = fc.asyncProperty(alphas, inputs, async (given, values) => {
    const [alpha, x] = [Float32Array.from(given), Float32Array.from(values)];
    const actual = (await snakeKernel([alpha], {}))([x, Float32Array.of(1, 0, 1)]);
    assert.equal(actual.length, x.length);
    for (const [i, value] of x.entries()) {
      const masked = Math.floor(i / 8) === 1;
      const expected = masked ? 0 : value + Math.sin(alpha[i % 8]! * value) ** 2 / (alpha[i % 8]! + 1e-9);
      assert.ok(Math.abs(actual[i]! - expected) <= 5e-7 * Math.abs(value), `${actual[i]}, not ${expected}`);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});
