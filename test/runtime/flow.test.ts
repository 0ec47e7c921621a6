import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises';
import fc from 'fast-check';
import { batch, mapInOrder } from '../../src/runtime/flow.js';
import { until } from '../support/run.js';

const collect = <T>(items: AsyncIterable<T>): Promise<T[]> => Readable.from(items).toArray();
const weights = fc.array(fc.integer({ min: 1, max: 9 }), { maxLength: 40 });
const seed = { seed: 7, numRuns: 60 };

test('batches hold every item once, and close as soon as they are full', async () => {
  const property = fc.asyncProperty(weights, fc.integer({ min: 1, max: 20 }), async (items, full) => {
    const batches = await collect(batch<number>(Readable.from(items), { weight: (x) => x, full, waitMs: 60_000 }));
    const sum = (some: number[]) => some.reduce((a, b) => a + b, 0);
    assert.deepEqual(batches.flat(), items);
    assert.ok(batches.every((one) => one.length > 0 && sum(one.slice(0, -1)) < full));
    assert.ok(batches.slice(0, -1).every((one) => sum(one) >= full));
  });
  await fc.assert(property, seed);
});

test('a batch that does not fill up is closed by time', async () => {
  const source = new Readable({ objectMode: true, read() {} });
  source.push(1);
  const batches = batch<number>(source, { weight: () => 1, full: 10, waitMs: 5 });
  assert.deepEqual((await batches.next()).value, [1]);
  source.push(2);
  source.push(null);
  assert.deepEqual(await collect(batches), [[2]]);
});

test('results keep their order, and the work under way stays within both bounds', async () => {
  const bound = fc.integer({ min: 1, max: 20 });
  const property = fc.asyncProperty(weights, bound, bound, async (items, most, budget) => {
    const results: number[] = [];
    let started = 0;
    const work = async (item: number) => {
      // One result may be on its way to the consumer.
      const earlier = items.slice(results.length + 1, started++);
      assert.ok(earlier.length < most && earlier.reduce((a, b) => a + b, 0) < budget);
      for (let i = 0; i < item; i++) await turn();
      return -item;
    };
    for await (const result of mapInOrder(Readable.from(items), { most, budget, weight: (x: number) => x }, work)) {
      await turn();
      results.push(-result);
    }
    assert.deepEqual(results, items);
  });
  await fc.assert(property, seed);
});

test('a stalled consumer stops the source, and one that leaves closes it', async () => {
  let [pulled, closed] = [0, false];
  async function* endless() {
    try {
      for (;;) yield pulled++;
    } finally {
      closed = true;
    }
  }
  const batches = batch(endless(), { weight: () => 1, full: 5, waitMs: 1 });
  for await (const _ of mapInOrder(batches, { most: 3, weight: () => 1, budget: 99 }, async (items) => items)) {
    await sleep(50);
    break;
  }
  assert.ok(pulled <= 25, `${pulled} items were pulled`);
  await until(() => closed);
});

test('an error in the source or in the work reaches the consumer', async () => {
  const window = { most: 4, weight: () => 1, budget: 9 };
  async function* failing() {
    yield 1;
    throw new Error('source');
  }
  await assert.rejects(collect(batch(failing(), { weight: () => 1, full: 5, waitMs: 99 })), /source/);
  await assert.rejects(collect(mapInOrder(failing(), window, async (x) => x)), /source/);
  await assert.rejects(
    collect(mapInOrder(Readable.from([1, 2, 3]), window, () => Promise.reject(new Error('work')))),
    /work/,
  );
});
