import { type Layout, SOURCE_LAYOUT } from '../core/layout.js';
import type { SinkOptions, SinkSpec } from '../core/sink.js';
import type { StageSpec } from '../core/stage.js';
import { planColumns } from '../runtime/columns.js';
import type { Configured, Plan } from '../runtime/plan.js';

type Stage = Configured<StageSpec>;

function located<T>(component: Configured<unknown>, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw component.locate(error);
  }
}

/** Checks that each stage gets what it needs, and moves the judging of rows as early as it can be done. */
export function arrangeStages(stages: Stage[]): Pick<Plan, 'stages' | 'layout'> {
  let layout: Layout = SOURCE_LAYOUT;
  const arranged: Stage[] = [];
  const afterDecoding: Stage[] = [];
  for (const stage of stages) {
    const parts = stage.spec.divide?.(stage.options, layout.audio === 'decoded');
    if (!parts) arranged.push(stage);
    if (parts?.early) {
      const barrier = arranged.findLastIndex(({ spec }) => !spec.audioOnly && !spec.divide);
      const firstAudio = arranged.findIndex(({ spec }, i) => i > barrier && spec.audioOnly);
      arranged.splice(firstAudio < 0 ? arranged.length : firstAudio, 0, { ...stage, options: parts.early });
    }
    if (parts?.late) afterDecoding.push({ ...stage, options: parts.late });
    layout = located(stage, () => stage.spec.plan(stage.options, layout));
    if (layout.audio === 'decoded') arranged.push(...afterDecoding.splice(0));
  }
  arranged.push(...afterDecoding);

  const seen = new Map<string, number>();
  const labelled = arranged.map((stage) => {
    const { name } = stage.spec;
    const count = (seen.get(name) ?? 0) + 1;
    seen.set(name, count);
    return { ...stage, label: count === 1 ? name : `${name}_${count}` };
  });
  return { stages: labelled, layout };
}

/** Adds to `arrangeStages` the sink's columns, and the metadata fields that the source has to provide. */
export function arrange(
  stages: Stage[],
  sink: Configured<SinkSpec, SinkOptions>,
): Pick<Plan, 'stages' | 'layout' | 'columns' | 'fields'> {
  const arranged = arrangeStages(stages);
  const columns = located(sink, () => planColumns(arranged.layout, sink.options.columns));
  const fields = [
    ...stages.flatMap(({ spec, options }) => spec.fields?.(options) ?? []),
    ...columns.filter(({ from }) => from === 'metadata').map(({ name }) => name),
  ];
  return { ...arranged, columns, fields: [...new Set(fields)] };
}
