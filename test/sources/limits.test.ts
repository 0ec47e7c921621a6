import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

/** Runs a script beside this one with capped time and heap, so that a hang or a crash fails the test. */
async function child(script: string, args: (string | number)[], seconds: number) {
  const path = fileURLToPath(new URL(script, import.meta.url));
  const argv = ['--expose-gc', '--max-old-space-size=256', path, ...args.map(String)];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, argv, { timeout: seconds * 1000 });
  assert.equal(stderr, '');
  return JSON.parse(stdout);
}

for (const [format, quickRuns] of [['tar', 1000] as const, ['parquet', 16] as const]) {
  test(`mutated ${format} files give rows or a shard error`, async () => {
    const runs = Number(process.env.FUZZ_RUNS ?? quickRuns);
    const { read, refused, peakMiB } = await child('fuzz-child.js', [format, runs], 60 + runs / 2);
    assert.equal(read + refused, runs);
    assert.ok(read > 0 && refused > 0);
    assert.ok(peakMiB < 600, `${peakMiB} MiB`);
  });
}

test('memory stays flat over a tar of 100,000 clips', async () => {
  const { clips, heldMiB } = await child('memory-child.js', [100_000], 300);
  assert.equal(clips, 100_000);
  assert.ok(Math.max(...heldMiB) < heldMiB[0] + 3, `${heldMiB}`);
});
