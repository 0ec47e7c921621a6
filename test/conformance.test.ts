// Every source against every sink, from every kind of place, under network faults and SIGKILL.
// `CHAOS_KILLS=25 node scripts/test.js conformance` is the long form; CHAOS_SEED picks another run.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { chaos, disturb } from './support/chaos.js';
import { LOOSE_PAIRS, looseScenario } from './support/loose-scenario.js';
import { PLACES, SINKS, SOURCES } from './support/scenario.js';
import { tacotron2Chaos } from './tacotron2/chaos.js';

const kills = Number(process.env.CHAOS_KILLS ?? 2);
const seed = Number(process.env.CHAOS_SEED ?? 1);
const total = { kills: 0, faults: 0 };

for (const [i, source] of SOURCES.entries()) {
  for (const [j, sink] of SINKS.entries()) {
    const place = PLACES[(i + j + seed) % PLACES.length]!;
    test(`${source} from ${place} into ${sink}: each row once`, async () => {
      const struck = await chaos({ source, place, sink }, { seed: seed * 100 + i * 10 + j, kills });
      total.kills += struck.kills;
      total.faults += struck.faults;
    });
  }
}

for (const [i, [source, sink]] of LOOSE_PAIRS.entries()) {
  test(`${source} into ${sink}: each row once`, async () => {
    const struck = await disturb(await looseScenario(source, sink, 50 * kills), { seed: seed * 100 + 50 + i, kills });
    total.kills += struck.kills;
    total.faults += struck.faults;
  });
}

test('folder from disk into tacotron2: the same files as without kills', () => tacotron2Chaos({ seed, kills }));

test('the runs were really disturbed', (t) => {
  t.diagnostic(`${total.kills} kills, ${total.faults} network faults`);
  assert.ok(total.kills >= 4 * kills && total.faults >= 10 * kills);
});
