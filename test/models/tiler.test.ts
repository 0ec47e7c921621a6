import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { compileFor } from '../../src/models/graph/session.js';
import { convolve, convolveRepeatingEdges } from '../../src/models/layers/convolution.js';
import type { Convolution } from '../../src/models/layers/layers.js';
import { runPasses } from '../../src/models/tiling/pass.js';
import { tiledPass } from '../../src/models/tiling/tiler.js';
import { seeded } from '../support/random.js';
import { CPU } from './parity.js';

const CHANNELS = 3;

/** The definition, on one clip. */
function convolveAlone(x: Float32Array, layer: Convolution, repeatEdges: boolean): Float32Array {
  const { weight, bias, kernel, stride, dilation, padding } = layer;
  const steps = x.length / CHANNELS;
  return new Float32Array(Math.ceil(steps / stride) * CHANNELS).map((_, i) => {
    const output = i % CHANNELS;
    let sum = bias![output]!;
    for (let tap = 0; tap < kernel; tap++) {
      const wanted = Math.floor(i / CHANNELS) * stride + tap * dilation - padding;
      const step = repeatEdges ? Math.min(Math.max(wanted, 0), steps - 1) : wanted;
      for (let input = 0; input < CHANNELS; input++) {
        sum += weight[(output * CHANNELS + input) * kernel + tap]! * (x[step * CHANNELS + input] ?? 0);
      }
    }
    return sum;
  });
}

const shapes = fc.record({
  stride: fc.integer({ min: 1, max: 3 }),
  taps: fc.integer({ min: 1, max: 4 }),
  dilation: fc.constantFrom(1, 1, 3),
  /** The share of the padding that comes before the clip: 1 is causal. */
  share: fc.constantFrom(0, 0.5, 1),
  method: fc.constantFrom('native', 'matrix', 'toom-cook', 'edges'),
});

test('tiles give what each clip gets alone, whichever side the layers reach to', async () => {
  const property = fc.asyncProperty(
    fc.array(shapes, { minLength: 1, maxLength: 3 }),
    fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 1, maxLength: 5 }),
    fc.record({ rows: fc.integer({ min: 1, max: 200 }), fixed: fc.boolean() }),
    async (chain, lengths, size) => {
      const random = seeded(lengths[0]!);
      const noise = (length: number) => new Float32Array(length).map(() => random() - 0.5);
      const layers = chain.map(({ stride, taps, dilation, share, method }) => {
        const kernel = stride * taps;
        const padding = Math.floor(((kernel - 1) * dilation + 1 - stride) * share);
        const weights = { weight: noise(CHANNELS * CHANNELS * kernel), bias: noise(CHANNELS), outputs: CHANNELS };
        return { ...weights, kernel, stride, dilation, padding, method };
      });
      const pass = await tiledPass(compileFor(CPU), size, CHANNELS, (tile) =>
        layers.reduce(
          (x, { method, ...layer }) =>
            method === 'edges' ? convolveRepeatingEdges(tile, x, layer) : convolve(tile, x, layer, method),
          tile.input,
        ),
      );
      const clips = lengths.map((length) => noise(length * CHANNELS));
      const results = await runPasses([pass], clips, CHANNELS);
      for (const [i, clip] of clips.entries()) {
        const expected = layers.reduce<Float32Array>(
          (x, layer) => convolveAlone(x, layer, layer.method === 'edges'),
          clip,
        );
        assert.equal(results[i]!.length, expected.length);
        assert.ok(expected.every((value, at) => Math.abs(value - results[i]![at]!) < 1e-4));
      }
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
