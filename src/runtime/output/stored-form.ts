import type { Json } from '../../core/clip.js';
import { digest } from '../../core/hash.js';
import { asJson } from '../../core/json.js';
import type { Sink } from '../../core/sink.js';
import { redact } from '../../io/redact.js';
import type { Plan } from '../plan.js';
import type { PreparedStage } from '../prepare.js';
import { clipShelf } from './clip-shelf.js';
import type { RunDescription } from './records.js';
import type { Shelf } from './shelf.js';
import { tableShelf } from './table-shelf.js';

/** A text with a secret in it is stored as its checksum, which still tells whether it has changed. */
const withoutSecrets = (settings: Json): Json =>
  JSON.parse(JSON.stringify(settings ?? null), (_, value) =>
    typeof value === 'string' && redact(value) !== value ? `sha256:${digest(value)}` : value,
  );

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
  const code = stages.flatMap(({ label, spec }) => (spec.code ? [[label, spec.code]] : []));
  const perClip = 'clips' in sink;
  const shelf = perClip ? clipShelf(sink, redo) : tableShelf(sink, columns, { definition, provenance });
  const settings = {
    format: shelf.format,
    // A per-clip output may gather clips from several sources, and knows each clip by what the source gave for it.
    source: perClip ? null : asJson({ [source.spec.name]: source.spec.settings(source.options) }),
    stages: Object.fromEntries(stages.map(({ label, settings }) => [label, withoutSecrets(settings)])),
    ...(code.length > 0 && { code: Object.fromEntries(code) }),
    columns: asJson(options.columns ?? columns.map(({ name }) => name)),
    ...(perClip && { clips: asJson(sink.clips.settings) }),
  };
  return { shelf, settings };
}
