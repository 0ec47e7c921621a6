import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join, posix } from 'node:path';
import type { Context } from '../../core/context.js';
import { OptionError } from '../../core/errors.js';
import type { Source } from '../../core/source.js';
import { suggest } from '../../core/suggest.js';
import { audioStem } from '../common/audio-names.js';
import type { LibriSpeechOptions } from '../librispeech.js';
import { openFileSet, type Sample, withAudio } from './file-set.js';
import { folderAt, linesIn, walk } from './walk.js';

interface Utterance extends Sample {
  ending: string;
  /** Undefined if the chapter's transcripts lack it. */
  text?: string | null;
}

async function* utterances(root: string, subset: string, transcribed: boolean): AsyncGenerator<Utterance> {
  for await (const { folder, files } of walk(root, subset)) {
    const found = new Map<string, Utterance>();
    for (const file of files) {
      const id = audioStem(file);
      // A converted copy may lie beside the original.
      if (id === undefined || found.get(id)?.ending === '.flac') continue;
      found.set(id, { key: folder + id, ending: file.slice(id.length), ...(!transcribed && { text: null }) });
    }
    for (const file of files.filter((name) => transcribed && name.endsWith('.trans.txt'))) {
      for (const line of await linesIn(join(root, folder, file))) {
        const [, id, text] = /^\s*(\S+)\s?(.*)$/s.exec(line) ?? [];
        if (id) found.set(id, { key: folder + id, ending: '.flac', ...found.get(id), text });
      }
    }
    for (const id of [...found.keys()].sort()) yield found.get(id)!;
  }
}

export async function openLibriSpeech(options: LibriSpeechOptions, context: Context): Promise<Source> {
  const root = await folderAt(options.path, 'path');
  const given = typeof options.subsets === 'string' ? options.subsets.split(/[\s,]+/) : (options.subsets ?? []);
  const subsets = [...new Set(given)].filter(Boolean);
  const absent = subsets.find((subset) => !existsSync(join(root, subset)));
  if (absent) throw new OptionError(`${root} has no ${absent}; ${suggest(absent, await readdir(root))}`, ['subsets']);
  const pathOf = ({ key, ending }: Utterance) => join(root, key + ending);

  async function* samples(): AsyncGenerator<Utterance> {
    for (const folder of subsets.length > 0 ? subsets.map((subset) => join(subset, '/')) : ['']) {
      yield* utterances(root, folder, options.fields.text !== null);
    }
  }

  return openFileSet(
    {
      samples: samples(),
      shardClips: options.shardClips,
      nothing: `${root} holds no audio files`,
      pathsOf: (sample) => [pathOf(sample)],
      async verdictOf(sample, shard) {
        const { key, text } = sample;
        const id = posix.basename(key);
        const path = pathOf(sample);
        if (text === undefined) {
          return {
            id,
            path,
            drop: { reason: 'missing_text', detail: `no .trans.txt beside ${path} has a line for it` },
          };
        }
        const [speaker = null, chapter = null] = id.split('-');
        const meta = { subset: path.split(/[/\\]/).at(-4) ?? null, chapter };
        return withAudio({ id, shard, path, text, speaker, duration: null, meta, columns: {} });
      },
    },
    context.signal,
  );
}
