import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { makeCorpus } from './corpus.js';
import { seeded } from './random.js';
import { until } from './run.js';
import { Scenario, type Setting } from './scenario.js';

const FAULT_RATE = 0.15;

/** What `disturb` needs of a pipeline with its inputs and output. */
export type Disturbed = Pick<Scenario, 'commits' | 'start' | 'finish' | 'close' | 'faults' | 'web'> & {
  hub?: Scenario['hub'];
};

export interface Strikes {
  seed: number;
  kills: number;
}

/**
 * Runs one pipeline against servers that cut, stall, throttle, fail and expire links, and kills it up to `kills` times,
 * with other numbers of workers and readers each time. Then asserts that the output is exact.
 */
export async function disturb(
  scenario: Disturbed,
  { seed, kills }: Strikes,
): Promise<{ kills: number; faults: number }> {
  const random = seeded(seed);
  const upTo = (most: number) => 1 + Math.floor(random() * most);
  let killed = 0;
  try {
    for (const server of [scenario.web, scenario.hub]) server?.failRandomly({ seed: upTo(1e9), rate: FAULT_RATE });
    for (let finished = false; killed < kills && !finished; ) {
      if (scenario.hub) scenario.hub.lostCommitAnswers = upTo(2) - 1;
      const runtime = { workers: upTo(2), readers: upTo(4), checkpointSeconds: 0.05 };
      const before = scenario.commits;
      const { child, done } = scenario.start({ delayMs: 4, partMegabytes: upTo(20) / 10_000, runtime });
      // Most kills fall among the commits, and the rest during start-up.
      if (random() < 0.8) await until(() => scenario.commits > before || child.exitCode !== null);
      else await sleep(upTo(700));
      await sleep(upTo(30));
      child.kill('SIGKILL');
      const { code, stderr } = await done;
      assert.ok(code === null || code === 0, stderr);
      if (code === null) killed++;
      finished = code === 0;
    }
    await scenario.finish();
    return { kills: killed, faults: scenario.faults };
  } finally {
    await scenario.close();
  }
}

export async function chaos({ source, ...setting }: Omit<Setting, 'corpus'> & { source: string }, strikes: Strikes) {
  const corpus = makeCorpus(source, 4, 40 * strikes.kills, { flaws: 0.1, samples: 8000 });
  return disturb(await Scenario.create({ ...setting, corpus }), strikes);
}
