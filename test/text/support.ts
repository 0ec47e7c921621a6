import type { Clip, NumberArray } from '../../src/core/clip.js';
import type { Facts, StageSpec } from '../../src/core/stage.js';
import type { StageDrop } from '../../src/runtime/row.js';
import { isDrop, openChain } from '../../src/runtime/workers/chain.js';
import tokenize from '../../src/stages/tokenize.js';
import { testContext } from '../support/context.js';
import { repoPath } from '../support/files.js';

export const fixture = (name = '') => repoPath('test/fixtures/text', name);
export const listOf = (value: unknown): number[] => Array.from(value as NumberArray);

/** Prepares and opens a stage as a worker would, and passes clips through it. */
export async function through(spec: StageSpec, given: object, partial: Partial<Clip>[], facts: Facts = {}) {
  const options = spec.options.parse(given);
  const context = testContext();
  const prepared = await spec.prepare?.(options, context, facts);
  const step = { label: spec.name, spec, options, assets: structuredClone(prepared?.assets) };
  const chain = await openChain([step], { provider: 'cpu', index: 0 });
  const blank = { id: '', shard: '', text: null, speaker: null, duration: null, meta: {} };
  const { outcomes } = await chain(partial.map((clip) => ({ ...blank, ...clip, columns: { ...clip.columns } })));
  const clips = outcomes.filter((outcome): outcome is Clip => !isDrop(outcome));
  return { clips, drops: outcomes.filter(isDrop) as StageDrop[], prepared, logs: context.logs };
}

export async function idsOf(options: object, texts: (string | Partial<Clip>)[]): Promise<number[][]> {
  const rows = texts.map((text) => (typeof text === 'string' ? { text } : text));
  return (await through(tokenize, options, rows)).clips.map(({ columns }) => listOf(columns.text_ids));
}
