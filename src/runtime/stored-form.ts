import { asJson } from '../core/json.js';
import type { Sink } from '../core/sink.js';
import { clipShelf } from './clip-shelf.js';
import type { Plan } from './plan.js';
import type { PreparedStage } from './prepare.js';
import type { RunDescription } from './records.js';
import type { Shelf } from './shelf.js';
import { tableShelf } from './table-shelf.js';

/** How a plan's rows are kept in its sink, and everything that decides their values. */
export function storedForm(
  { source, columns, definition, sink: { options } }: Plan,
  stages: PreparedStage[],
  sink: Sink,
  redo: boolean,
): { shelf: Shelf; settings: RunDescription['settings'] } {
  const provenance = Object.fromEntries(
    stages.flatMap(({ label, provenance }) => (provenance ? [[label, provenance]] : [])),
  );
  const perClip = 'clips' in sink;
  const shelf = perClip ? clipShelf(sink, redo) : tableShelf(sink, columns, { definition, provenance });
  const settings = {
    format: shelf.format,
    // A per-clip output may gather clips from several sources, and knows each clip by what the source gave for it.
    source: perClip ? null : asJson({ [source.spec.name]: source.spec.settings(source.options) }),
    stages: Object.fromEntries(stages.map(({ label, settings }) => [label, asJson(settings)])),
    columns: asJson(options.columns ?? columns.map(({ name }) => name)),
    ...(perClip && { clips: asJson(sink.clips.settings) }),
  };
  return { shelf, settings };
}
