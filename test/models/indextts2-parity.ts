import assert from 'node:assert/strict';
import type { Clip, Matrix } from '../../src/core/clip.js';
import type { Device } from '../../src/core/context.js';
import type { Facts, StageSpec } from '../../src/core/stage.js';
import { STAGES } from '../../src/pipeline/registry.js';
import { type Chain, type ChainResult, isDrop, openChain, type Step } from '../../src/runtime/workers/chain.js';
import { testContext } from '../support/context.js';
import type { IndexTtsClip, Sample } from '../support/indextts2.js';
import { assertExact, CPU, clipOf } from './parity.js';

/** Opens the named stages, in order, as a worker does. */
export async function chainOf(
  stages: Partial<Record<keyof typeof STAGES, object>>,
  device: Device = CPU,
  known: Facts = {},
): Promise<Chain> {
  const steps: Step[] = [];
  let facts = known;
  for (const [label, given] of Object.entries(stages)) {
    const spec: StageSpec = STAGES[label as keyof typeof STAGES];
    const options = spec.options.parse(given);
    const prepared = await spec.prepare!(options, testContext(), facts);
    facts = { ...facts, ...prepared.facts };
    steps.push({ label, spec, options, assets: prepared.assets });
  }
  return openChain(steps, device);
}

export function clipWith(samples: Float32Array): Clip {
  const blank = { id: 'clip', shard: '', text: null, speaker: null, duration: null, meta: {} };
  return { ...blank, audio: { samples, rate: 16_000 }, columns: {} };
}

export const verdictsOf = ({ outcomes }: ChainResult) =>
  outcomes.map((outcome) => (isDrop(outcome) ? `${outcome.stage}: ${outcome.reason}` : 'kept'));

export const sampled = (data: ArrayLike<number>, { stride }: Sample): number[] =>
  Array.from(data)
    .reverse()
    .filter((_, at) => at % stride === 0);

/** No value is further off than 1e-4 of the largest. */
export function assertClose(actual: number[], { values }: Sample, what: string): void {
  assert.equal(actual.length, values.length, what);
  const error = Math.max(...values.map((value, i) => Math.abs(value - actual[i]!))) / Math.max(...values.map(Math.abs));
  assert.ok(error <= 1e-4, `${what} is off by ${error}`);
}

export function assertColumns(clips: Pick<Clip, 'columns'>[], expected: IndexTtsClip[]): void {
  assertExact(
    clips.map(({ columns }) => Int16Array.from(columns.codes as Int32Array)),
    expected,
    1,
  );
  for (const [i, { columns }] of clips.entries()) {
    assert.equal(columns.semantic_valid, expected[i]!.valid);
    for (const name of ['semantic', 'condition', 'emo_vec'] as const) {
      const [sample, what] = [expected[i]![name], `${name} of ${expected[i]!.length} samples`];
      const data = name === 'emo_vec' ? (columns[name] as Float32Array) : (columns[name] as Matrix)?.data;
      assert.equal(data?.length, sample?.length, what);
      if (sample) assertClose(sampled(data, sample), sample, what);
    }
  }
}

/** Runs the clips through the three stages in one batch. */
export async function assertIndexParity(chain: Chain, expected: IndexTtsClip[]): Promise<void> {
  const clips = expected.map((one) => clipWith(clipOf(one)));
  const verdicts = expected.map(({ condition }) => (condition ? 'kept' : 'conditioning: too_short'));
  assert.deepEqual(verdictsOf(await chain(clips)), verdicts);
  assertColumns(clips, expected);
}
