import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import type { Context } from '../../core/context.js';
import type { Source } from '../../core/source.js';
import { absolute } from '../../io/local-file.js';
import { AUDIO_ENDINGS, audioStem } from '../common/audio-names.js';
import type { InstructOptions } from '../instructs2s.js';
import { openFileSet, type Sample, withAudio } from './file-set.js';
import { folderAt, linesIn, walk } from './walk.js';

/** Its key is its file's path from the root. */
interface Turn extends Sample {
  role: string;
}

const ROLES = ['user', 'assistant'];
const TURN = /-(\d+)-(user|assistant)\.\w+$/i;
/** Paths may have spaces in them, so one ends only where a file's name does. */
const BETWEEN = new RegExp(String.raw`(?<=\.(?:${[...AUDIO_ENDINGS].join('|')}))[\s,;|]+`, 'i');

async function* listed(root: string, pairs: string): AsyncGenerator<Turn> {
  const seen = new Set<string>();
  for (const line of await linesIn(pairs)) {
    for (const [index, path] of line.trim().split(BETWEEN, 2).entries()) {
      const key = relative(root, resolve(root, path));
      if (path && !seen.has(key)) yield { key, role: ROLES[index]! };
      seen.add(key);
    }
  }
}

async function* scanned(root: string): AsyncGenerator<Turn> {
  for await (const { folder, files } of walk(root)) {
    const turns = files.flatMap((file) => {
      const [, turn, role] = TURN.exec(file) ?? [];
      if (!role || !audioStem(file)) return [];
      return [{ key: folder + file, role: role.toLowerCase(), turn: Number(turn) }];
    });
    turns.sort((a, b) => a.turn - b.turn || ROLES.indexOf(a.role) - ROLES.indexOf(b.role));
    for (const { key, role } of turns) yield { key, role };
  }
}

export async function openInstruct(options: InstructOptions, context: Context): Promise<Source> {
  // EMOVA's trainer resolves the links in this dataset's root, and its token cache goes by the path.
  const root = await realpath(await folderAt(options.path, 'path'));
  const pairs = options.pairs ? absolute(options.pairs) : join(root, 'pairs.txt');
  const isListed = Boolean(options.pairs) || existsSync(pairs);
  return openFileSet(
    {
      samples: isListed ? listed(root, pairs) : scanned(root),
      shardClips: options.shardClips,
      nothing: isListed ? `${pairs} names no files` : `${root} has no pairs.txt, and no files like a/a-1-user.wav`,
      pathsOf: ({ key }) => [resolve(root, key)],
      verdictOf: ({ key, role }, shard) =>
        withAudio({
          id: audioStem(key) ?? key,
          shard,
          path: resolve(root, key),
          text: null,
          speaker: null,
          duration: null,
          meta: { role },
          columns: {},
        }),
    },
    context.signal,
  );
}
