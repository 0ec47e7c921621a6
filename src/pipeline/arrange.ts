import { type Layout, SOURCE_LAYOUT } from '../core/layout.js';
import type { StageSpec } from '../core/stage.js';
import { planColumns } from '../runtime/output/columns.js';
import type { Configured, Plan } from '../runtime/plan.js';

type Stage = Configured<StageSpec>;
type Arranged = Pick<Plan, 'stages' | 'layout' | 'fields'>;

function located<T>(component: Configured<unknown>, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw component.locate(error);
  }
}

/** Checks that each stage gets what it needs, and moves the judging of rows as early as it can be done. */
export function arrangeStages(stages: Stage[], input: Layout = SOURCE_LAYOUT): Arranged {
  let layout = input;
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
  const fields = stages.flatMap(({ spec, options }) => spec.fields?.(options) ?? []);
  return { stages: labelled, layout, fields: [...new Set(fields)] };
}

/** Adds a sink, its columns, and the metadata fields that those need. */
export function withSink<T extends Arranged>(flow: T, sink: Plan['sink']): T & Pick<Plan, 'sink' | 'columns'> {
  const columns = located(sink, () =>
    planColumns(flow.layout, sink.spec.needs?.(sink.options, flow.layout) ?? sink.options.columns),
  );
  const fields = columns.filter(({ from }) => from === 'metadata').map(({ name }) => name);
  return { ...flow, sink, columns, fields: [...new Set([...flow.fields, ...fields])] };
}
