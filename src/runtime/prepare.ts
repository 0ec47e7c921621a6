import type { Context } from '../core/context.js';
import { asJson } from '../core/json.js';
import type { Facts, Prepared } from '../core/stage.js';
import { type Flow, located, type PlannedStage } from './plan.js';

export type PreparedStage = PlannedStage & Prepared<unknown>;

/** Lets each stage fetch its files, in order, and tells it what those before it have found. */
export async function prepareStages(flow: Flow, context: Context): Promise<{ stages: PreparedStage[]; facts: Facts }> {
  const stages: PreparedStage[] = [];
  let facts: Facts = flow.facts ?? {};
  for (const stage of flow.stages) {
    const { spec, options } = stage;
    const prepared = await located(stage, async () => spec.prepare?.(options, context, facts));
    facts = { ...facts, ...prepared?.facts };
    stages.push({ ...stage, ...(prepared ?? { assets: undefined, settings: asJson(options) }) });
  }
  return { stages, facts };
}
