import { readdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import picomatch from 'picomatch';
import { PLACE_FIELDS } from '../../core/clip.js';
import type { Context } from '../../core/context.js';
import { Rejection } from '../../core/errors.js';
import type { Source } from '../../core/source.js';
import { plainGlob } from '../../io/inputs/patterns.js';
import { readWhole } from '../../io/local-file.js';
import type { FolderOptions } from '../folder.js';
import { isStray, limitOf, type Part, SampleFormat } from '../tar/samples.js';
import { openFileSet, type Sample } from './file-set.js';
import { folderAt, walk } from './walk.js';

interface Spoken extends Sample {
  /** Below the root, the audio first. */
  files: string[];
  speaker: string;
  /** Its place among its speaker's clips, and their number. Only where the pipeline asks. */
  place?: [number, number];
}

/** Reads a folder as the tar of it would be read, except that the folders name the speakers. */
export async function openFolder(options: FolderOptions, meta: string[], context: Context): Promise<Source> {
  const { fields, match, shardClips } = options;
  const root = await folderAt(options.path, 'path');
  const transcripts = options.transcripts && (await folderAt(options.transcripts, 'transcripts'));
  const selection = { fields, meta: meta.filter((name) => !PLACE_FIELDS.includes(name)) };
  const format = new SampleFormat('', selection);
  const partOf = (name: string) => format.partOf({ name, type: 'file', offset: 0, size: 0 });
  const pathOf = ({ kind, name }: Part) => join((kind !== 'audio' && transcripts) || root, name);
  const matches = match ? picomatch(plainGlob(match), { basename: !match.includes('/'), nocase: true }) : () => true;

  /** The parts of each sample in one folder. */
  async function groupsIn(folder: string, files: string[]): Promise<Part[][]> {
    const partsOf = (names: string[]) => names.flatMap((name) => partOf(folder + name) ?? []);
    const own = partsOf(files);
    const others = transcripts ? partsOf((await readdir(join(transcripts, folder)).catch(() => [])).sort()) : own;
    const groups = new Map<string, Part[]>();
    const add = (key: string, part: Part) => groups.get(key)?.push(part) ?? groups.set(key, [part]);
    // macOS decomposes the accents in some files' names and not in others'.
    for (const part of own) if (part.kind === 'audio' && matches(part.name)) add(part.key.normalize(), part);
    // Where all is asked for, a transcript beside clips means that its audio is missing. Elsewhere it is a note.
    const orphans = !match && groups.size > 0 && fields.text !== null;
    for (const part of others) {
      if (part.kind !== 'audio' && (orphans || groups.has(part.key.normalize()))) add(part.key.normalize(), part);
    }
    return [...groups.keys()]
      .sort()
      .map((key) => groups.get(key)!)
      .filter((parts) => !isStray(parts));
  }

  function* placed(samples: Spoken[]): Generator<Spoken> {
    const clips = samples.filter(({ files }) => partOf(files[0]!)!.kind === 'audio');
    for (const [index, clip] of clips.entries()) clip.place = [index, clips.length];
    yield* samples;
  }

  async function* samples(): AsyncGenerator<Spoken> {
    const held: Spoken[] = [];
    for await (const { folder, files } of walk(root)) {
      const speaker = options.speaker ?? (folder.split('/')[0] || basename(root));
      if (speaker !== held[0]?.speaker) yield* placed(held.splice(0));
      for (const parts of await groupsIn(folder, files)) {
        const sample = { key: parts[0]!.key, files: parts.map((part) => part.name), speaker };
        if (selection.meta.length < meta.length) held.push(sample);
        else yield sample;
      }
    }
    yield* placed(held);
  }

  async function load(part: Part): Promise<Uint8Array> {
    const bytes = await readWhole(pathOf(part), limitOf(part));
    if (typeof bytes !== 'string') return bytes;
    throw new Rejection(part.kind === 'audio' ? 'missing_audio' : 'missing_text', `${pathOf(part)} ${bytes}`);
  }

  const partsIn = ({ files }: Spoken) => files.map((file) => partOf(file)!);
  return openFileSet(
    {
      samples: samples(),
      shardClips,
      nothing: `${root} holds no audio files${match ? ` that match ${match}` : ''}`,
      pathsOf: (sample) => partsIn(sample).map(pathOf),
      async verdictOf(sample, shard) {
        const parts = partsIn(sample);
        const verdict = await format.verdictOf(parts, load, transcripts ? `in ${transcripts}` : 'beside it');
        const path = parts[0]!.kind === 'audio' ? pathOf(parts[0]!) : undefined;
        if (!('clip' in verdict)) return { ...verdict, path };
        const clip = { ...verdict.clip, shard, path };
        if (fields.speaker === undefined) clip.speaker = sample.speaker;
        if (sample.place) [clip.meta.speaker_index, clip.meta.speaker_total] = sample.place;
        return { clip };
      },
    },
    context.signal,
  );
}
