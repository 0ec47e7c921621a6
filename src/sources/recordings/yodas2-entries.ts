import { posix } from 'node:path';
import { crc32 } from 'node:zlib';
import { z } from 'zod';
import type { Audio, Clip, Json } from '../../core/clip.js';
import type { Context } from '../../core/context.js';
import { Rejection, ShardError } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import type { Entry } from '../../core/source.js';
import { type TarMember, TarReader } from '../../formats/tar.js';
import { changed } from '../../io/inputs/input-file.js';
import type { InputFile } from '../../io/inputs/inputs.js';
import { below, fetchWhole, folderOf, labelOf } from '../../io/inputs/place.js';
import { tooLarge } from '../../io/local-file.js';
import { audioStem } from '../common/audio-names.js';
import { rejected, type Verdict } from '../common/fields.js';
import { decodeText, parseJson } from '../common/metadata.js';
import type { Recordings } from './recordings.js';
import { cutInto } from './segments.js';

const listSchema = z.array(z.object({ audio_id: z.string(), text: z.record(z.string(), z.string().nullable()) }));
/** A segment's id ends in its start and end, in hundredths of a second. */
const TIMES = /-(\d+)-(\d+)$/;

type Segments = [id: string, text: string | null][];

/** The segments of each recording. */
async function segmentsOf(file: InputFile, context: Context): Promise<Map<string, Segments>> {
  const name = `${posix.basename(file.name).replace(/\.(tar(\.gz)?|tgz)$/i, '')}.json`;
  const places = [`../text/${name}`, name].map((path) => below(folderOf(file.place), path));
  for (const place of places) {
    try {
      const bytes = await fetchWhole(place, LIMITS.listBytes, context);
      if (typeof bytes === 'string') continue;
      const label = labelOf(place);
      const list = listSchema.safeParse(parseJson(decodeText(bytes, label), label).value);
      if (!list.success) throw new ShardError(`${label} is not a list of { audio_id, text: { SEGMENT: TEXT } }`);
      const segments = new Map<string, Segments>();
      for (const { audio_id: id, text } of list.data)
        segments.set(id, [...(segments.get(id) ?? []), ...Object.entries(text)]);
      return segments;
    } catch (error) {
      throw error instanceof Rejection ? new ShardError(error.message) : error;
    }
  }
  throw new ShardError(`${file.name} has no list of segments at ${places.map(labelOf).join(' or ')}`);
}

function recordingOf({ name, type }: TarMember): string | undefined {
  const base = posix.basename(name);
  return type === 'file' && !base.startsWith('._') ? audioStem(base) : undefined;
}

/** The segments in the tar's order, then those without a recording. The cursor counts them, as gzip cannot seek. */
export async function* yodasEntries(
  file: InputFile,
  recordings: Recordings,
  cursor: Json | undefined,
  context: Context,
): AsyncGenerator<Entry> {
  const { signal } = context;
  const left = await segmentsOf(file, context);
  const list = [...left].reduce((sum, recording) => crc32(JSON.stringify(recording), sum), 0);
  const { rows: done, list: before } = (cursor ?? { rows: 0, list }) as { rows: number; list: number };
  if (list !== before) throw changed(`The segment list of ${file.name}`);
  const tar = new TarReader(file.name, file.stream(0, signal), 0);
  let count = 0;

  async function verdictOf(
    recording: string,
    [id, text]: Segments[number],
    audio: () => Promise<Audio>,
  ): Promise<Verdict> {
    try {
      const [start, end] = TIMES.exec(id)?.slice(1).map(Number) ?? [];
      if (start === undefined || end === undefined)
        throw new Rejection('bad_metadata', 'the id does not end in two times');
      const meta = { audio_id: recording, start: start / 100, end: end / 100 };
      const clip: Clip = { id, shard: file.name, text, speaker: null, duration: null, meta, columns: {} };
      await cutInto(clip, { start: start / 100, duration: (end - start) / 100 }, audio);
      return { clip };
    } catch (error) {
      return rejected(id, error);
    }
  }

  async function* cut(recording: string, load: () => Promise<Audio>): AsyncGenerator<Entry> {
    const segments = left.get(recording);
    left.delete(recording);
    let audio: Promise<Audio> | undefined;
    const once = () => {
      audio ??= load();
      return audio;
    };
    for (const segment of segments ?? [undefined]) {
      signal.throwIfAborted();
      if (++count <= done) continue;
      const unlisted = () =>
        rejected(recording, new Rejection('missing_text', 'no segments are listed for this recording'));
      const verdict = segment ? await verdictOf(recording, segment, once) : unlisted();
      yield { ...verdict, cursor: { rows: count, list }, offset: tar.position };
    }
  }

  // The tar's parser runs ahead of the rows, so it keeps a count of its own.
  const sizes = new Map([...left].map(([recording, { length }]) => [recording, length]));
  let ahead = 0;
  const wanted = (member: TarMember) => {
    const recording = recordingOf(member);
    if (recording === undefined) return false;
    const size = sizes.get(recording);
    sizes.delete(recording);
    ahead += size ?? 1;
    return Boolean(size) && ahead > done && member.size <= LIMITS.entryBytes;
  };

  for await (const member of tar.members(wanted)) {
    const recording = recordingOf(member);
    if (recording === undefined) continue;
    yield* cut(recording, async () => {
      if (!member.data) throw tooLarge(member.name, member.size, LIMITS.entryBytes);
      return recordings.decode(member.data, signal);
    });
  }
  for (const recording of [...left.keys()]) {
    yield* cut(recording, () => Promise.reject(new Rejection('missing_audio', `${recording} is not in the tar`)));
  }
}
