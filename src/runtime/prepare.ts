import type { Context } from '../core/context.js';
import { asJson } from '../core/json.js';
import type { Facts, Prepared } from '../core/stage.js';
import { located, type PlannedStage } from './plan.js';

export type PreparedStage = PlannedStage & Prepared<unknown>;

/** Lets each stage fetch its files, in order, and tells it what those before it have found. */
export async function prepareStages(stages: PlannedStage[], context: Context): Promise<PreparedStage[]> {
  const all: PreparedStage[] = [];
  let facts: Facts = {};
  for (const stage of stages) {
    const { spec, options } = stage;
    const prepared = await located(stage, async () => spec.prepare?.(options, context, facts));
    facts = { ...facts, ...prepared?.facts };
    all.push({ ...stage, ...(prepared ?? { assets: undefined, settings: asJson(options) }) });
  }
  return all;
}
