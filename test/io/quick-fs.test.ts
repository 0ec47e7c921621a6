import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { quickest } from '../../src/io/quick-fs.js';

/** A disk on a clock of its own, whose direct calls take `ms`. */
function disk() {
  let now = 0;
  const call = quickest(
    (ms: number) => {
      now += ms;
      return 'direct';
    },
    async () => 'pooled',
    () => now,
  );
  return async function directCalls(count: number, ms: number, between: () => unknown = nextTurn): Promise<number> {
    let direct = 0;
    for (let i = 0; i < count; i++) {
      await between();
      if ((await call(ms)) === 'direct') direct++;
    }
    await nextTurn();
    return direct;
  };
}

test('a quick disk is called directly, in spite of a rare stall', async () => {
  const directCalls = disk();
  for (let i = 0; i < 10; i++) assert.equal((await directCalls(100, 0.05)) + (await directCalls(1, 500)), 101);
});

test('calls to a slow disk go to the pool, until it is quick again', async () => {
  const directCalls = disk();
  assert.ok((await directCalls(5000, 50)) < 10);
  assert.ok((await directCalls(5000, 0.05)) >= 3000);
});

test('direct calls give way to the event loop', async () => {
  assert.equal(await disk()(1000, 0.125, () => {}), 161);
});
