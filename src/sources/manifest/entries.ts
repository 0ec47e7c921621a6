import type { Clip } from '../../core/clip.js';
import type { Context } from '../../core/context.js';
import { Rejection } from '../../core/errors.js';
import { isMap } from '../../core/json.js';
import type { Entry } from '../../core/source.js';
import type { Mark, Span } from '../../formats/lines.js';
import { audioStem, isUrl } from '../common/audio-names.js';
import { clipOf, idOf, listNames, namesFor, type Row, secondsOf, stringOf, type Verdict } from '../common/fields.js';
import { lookUp } from '../common/look-up.js';
import { readAhead } from '../common/read-ahead.js';
import type { ManifestOptions } from '../manifest.js';
import type { Recordings } from '../recordings/recordings.js';
import { cutInto, type Segment } from '../recordings/segments.js';
import type { AudioFinder } from './audio.js';
import type { ManifestFile } from './file.js';
import { USUAL } from './names.js';
import type { RowReader } from './rows.js';

type Fields = ManifestOptions['fields'];

export interface Reading {
  manifest: ManifestFile;
  readRow: RowReader;
  finder: AudioFinder;
  recordings: Recordings;
  selection: { fields: Fields; meta: string[] };
}

function referenceOf(row: Row, fields: Fields): string {
  // As the `datasets` library exports audio.
  const nested = namesFor('audio', fields, USUAL).find((name) => isMap(lookUp(row.values, [name])));
  const own = stringOf(row, 'audio', nested ? { audio: `${nested}.path` } : fields);
  const standIn = () => stringOf(row, 'id', fields) ?? stringOf(row, 'id', { id: '1' });
  const reference = (own === undefined && !fields.audio ? standIn() : own)?.trim();
  if (reference) return reference;
  const remedy =
    own === undefined ? `; it has: ${listNames(row.names())}. Name it with \`fields: { audio: NAME }\`` : '';
  throw new Rejection('missing_audio', `the row names no audio${remedy}`);
}

function segmentOf({ values }: Row, fields: Fields): Segment | undefined {
  function time(...names: (string | null | undefined)[]): number | null {
    const value = lookUp(
      values,
      names.filter((name) => typeof name === 'string'),
    );
    const seconds = secondsOf(value);
    // Kaldi's -1 means to the end of the recording.
    if (seconds !== null || value == null || Number(value) === -1) return seconds;
    throw new Rejection(
      'bad_metadata',
      `${names[0]} is ${JSON.stringify(value)}, not a time such as 1234.5 or 0:20:34.5`,
    );
  }
  const start = time(fields.offset === undefined ? 'offset' : fields.offset);
  const end = time(fields.end);
  if (start === null && end === null && !fields.offset) return undefined;
  if (start === null)
    throw new Rejection('bad_metadata', `the row has no ${fields.offset ?? 'offset'} to start its segment at`);
  return { start, duration: end === null ? time(...namesFor('duration', fields, USUAL)) : end - start };
}

/** An id for a row without one. A URL that names no file, such as `get?id=7`, gives none: its query may be secret. */
function keyOf(reference: string, segment: Segment | undefined): string | undefined {
  const stem = isUrl(reference)
    ? audioStem(reference.replace(/^.*?\/\/[^/]*\/|\?.*/gs, ''))
    : (audioStem(reference) ?? reference);
  return stem && segment?.start ? `${stem}-${Math.round(segment.start * 1000)}` : stem;
}

/** The entries of one shard of a manifest. */
export async function* manifestEntries(
  { manifest, readRow, finder, recordings, selection }: Reading,
  part: number,
  from: Mark | undefined,
  run: Context,
): AsyncGenerator<Entry> {
  const finished = new AbortController();
  const context = { ...run, signal: AbortSignal.any([run.signal, finished.signal]) };
  const { fields } = selection;
  const { name } = manifest.file;
  const cutter = recordings.reader();

  async function addAudio(clip: Clip, reference: string, segment: Segment | undefined): Promise<void> {
    if (segment) {
      const key = `${name}\n${reference}`;
      return cutInto(clip, segment, () => cutter.get(key, () => finder.fetch(reference, context), context.signal));
    }
    ({ bytes: clip.encoded, path: clip.path } = await finder.fetch(reference, context));
  }

  async function verdictOf(span: Span): Promise<Verdict | undefined> {
    let id = `${name}:${span.line}`;
    let path: string | undefined;
    try {
      const found = readRow(span, 'the row');
      if (!found) return undefined;
      const row = { ...found, shard: manifest.shards[part]!.name, key: id, usual: USUAL };
      id = stringOf(row, 'id', fields) || id;
      const reference = referenceOf(row, fields);
      const segment = segmentOf(row, fields);
      row.key = keyOf(reference, segment) ?? row.key;
      const verdict = clipOf(row, selection);
      id = idOf(verdict);
      if (!segment) path = finder.expected(reference);
      if ('drop' in verdict) throw new Rejection(verdict.drop.reason as Rejection['reason'], verdict.drop.detail);
      await addAudio(verdict.clip, reference, segment);
      return verdict;
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      return { id, path, drop: { reason: error.reason, detail: `${name} line ${span.line}: ${error.message}` } };
    }
  }

  async function* spans(): AsyncGenerator<Span> {
    for await (const rows of manifest.rows(part, from, context.signal)) yield* rows;
  }

  const entryOf = async (span: Span): Promise<Entry | undefined> => {
    context.signal.throwIfAborted();
    const verdict = await verdictOf(span);
    return verdict && { ...verdict, cursor: { ...span.next }, offset: manifest.progress(part, span.next) };
  };
  try {
    yield* readAhead(spans(), entryOf);
  } finally {
    finished.abort();
  }
}
