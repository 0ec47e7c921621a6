import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { histogramChart } from '../../src/report/charts.js';
import { Codebooks } from '../../src/report/codebooks.js';
import { Distribution } from '../../src/report/distribution.js';
import { Speakers } from '../../src/report/speakers.js';

function histogramOf(values: number[], grain: number) {
  const distribution = new Distribution(grain);
  for (const value of values) distribution.add(value);
  return distribution.histogram()!;
}

test('a histogram has each value in its bin, as counting in whole numbers finds', () => {
  const sizes = fc.constantFrom(3, 100, 30_000, 10 ** 8);
  const lists = sizes.chain((max) => fc.array(fc.nat({ max }), { minLength: 1, maxLength: 500, size: 'max' }));
  const property = fc.property(lists, (milliseconds) => {
    const seconds = milliseconds.map((value) => value / 1000);
    const histogram = histogramOf(seconds, 0.01);
    const [start, width] = [Math.round(histogram.start * 1000), Math.round(histogram.width * 1000)];
    const expected = histogram.bins.map(() => 0);
    for (const value of milliseconds) expected[Math.min(expected.length - 1, Math.floor((value - start) / width))]!++;
    assert.deepEqual(histogram.bins, expected);
    assert.ok(expected.length <= 34);
    const sorted = seconds.toSorted((a, b) => a - b);
    const median = sorted[(sorted.length - 1) >> 1]!;
    assert.ok(Math.abs(histogram.median - median) <= median / 1000);
    assert.deepEqual([histogram.min, histogram.max], [sorted[0], sorted.at(-1)]);
    assert.doesNotMatch(histogramChart(histogram, '').markup, /NaN|Infinity|"-/);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('one huge value does not flatten a histogram, and is still told', () => {
  const histogram = histogramOf([...Array.from({ length: 1000 }, (_, i) => i % 10), 14_000, Number.NaN], 1);
  assert.deepEqual(histogram.bins, [...new Array(9).fill(100), 101]);
  assert.equal(histogram.max, 14_000);
  assert.match(histogramChart(histogram, '').markup, /9 and more: 101 rows/);
});

test('codebook usage tells a collapsed codebook from an even one', () => {
  const codebooks = new Codebooks();
  for (const [book, codes] of [[...Array(1024).keys()], [7, 7, 7], [0, 0, 5, 900]].entries()) {
    codebooks.add(book, codes, 0, codes.length);
  }
  const { size, books } = codebooks.usage()!;
  assert.equal(size, 1024);
  assert.deepEqual(
    books.map(({ used, perplexity, topShare }) => [used, perplexity.toFixed(3), topShare]),
    // Shares of 1/2, 1/4 and 1/4 have 1.5 bits.
    [
      [1024, '1024.000', 1 / 1024],
      [1, '1.000', 1],
      [3, (2 ** 1.5).toFixed(3), 0.5],
    ],
  );
});

test('past its limit on speakers, it keeps the main ones and says so', () => {
  const speakers = new Speakers(100);
  for (let i = 0; i < 5000; i++) speakers.add(i % 10 === 0 ? 'host' : `guest ${i}`, 2);
  const { distinct, overflowed, top } = speakers.summary();
  assert.deepEqual([distinct, overflowed, top[0]], [100, true, { name: 'host', rows: 500, seconds: 1000 }]);
});
