import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Clip } from '../../src/core/clip.js';
import { CPU } from '../../src/core/context.js';
import { Pool } from '../../src/runtime/workers/pool.js';

const spec = new URL('../support/stages/slow.js', import.meta.url).href;
const clip: Clip = { id: 'a', shard: 'a', text: null, speaker: null, duration: 1, meta: {}, columns: {} };

test('a pool grows only while all its workers are busy and more are wanted', async (t) => {
  const steps = [{ label: 'slow', spec, options: { delayMs: 0 }, assets: undefined }];
  const watcher = { onOccupation() {}, onEncoderMemory() {}, onRetire() {} };
  const pool = new Pool({ steps, onward: { audioFor: 'nobody', unusedColumns: [] } }, [CPU, CPU, CPU, CPU], 2, watcher);
  t.after(() => pool.close());
  const run = (batches: number) => Promise.all(Array.from({ length: batches }, () => pool.run([clip])));
  function sizeAfter(...looks: boolean[]): number {
    for (const wanted of looks) pool.grow(wanted);
    return pool.size;
  }

  const loading = run(2);
  await null;
  assert.equal(sizeAfter(true, true), 2);
  await loading;
  assert.equal(sizeAfter(true, true), 2, 'they are idle');

  const busy = run(8);
  assert.equal(sizeAfter(true), 2, 'they were idle since the last look');
  assert.equal(sizeAfter(false), 2);
  assert.equal(sizeAfter(true), 3);
  assert.equal((await busy).length, 8);
});
