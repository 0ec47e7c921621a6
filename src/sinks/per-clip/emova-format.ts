import { createHash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { isAbsolute, join, posix, sep } from 'node:path';
import type { Clip, NumberArray } from '../../core/clip.js';
import type { ClipFormat, Collection } from '../../core/clip-format.js';
import { messageOf, Rejection } from '../../core/errors.js';
import { encodeTorchTensor } from '../../formats/checkpoints/torch-write.js';
import { absolute } from '../../io/local-file.js';
import type { EmovaOptions } from '../emova.js';
import { listValidation } from './validation.js';

const FAILED = 'failed_paths.log';

function resolved(path: string): string {
  try {
    return realpathSync(path);
  } catch (error) {
    throw new Rejection('missing_audio', messageOf(error));
  }
}

async function* failedPaths({ rejects }: Collection<null>): AsyncGenerator<string> {
  const seen = new Set<string>();
  for await (const { id, path = id } of rejects()) {
    if (!seen.has(path)) yield `${/\p{Cc}/u.test(path) ? JSON.stringify(path) : path}\n`;
    seen.add(path);
  }
}

export function emovaFormat({ resolveLinks, trainerPaths }: EmovaOptions): ClipFormat<null> {
  const moves = Object.entries(trainerPaths)
    .map(([here, there]) => [join(absolute(here), sep), there] as const)
    .sort(([a], [b]) => b.length - a.length);

  function trainerPath({ path }: Clip): string {
    if (!path || !isAbsolute(path)) {
      throw new Rejection('bad_metadata', "the cache goes by the audio's path, so each clip must be a file on disk");
    }
    const here = resolveLinks ? resolved(path) : path;
    const move = moves.find(([folder]) => here.startsWith(folder));
    return move ? posix.join(move[1], ...here.slice(move[0].length).split(sep)) : here;
  }

  return {
    name: 'emova',
    settings: { resolveLinks, trainerPaths: Object.fromEntries(moves) },
    sharedStems: true,
    stem(clip) {
      const hash = createHash('sha1').update(trainerPath(clip)).digest('hex');
      return `${hash.slice(0, 2)}/${hash.slice(2, 4)}/${hash}`;
    },
    write({ columns }, stem) {
      const codes = BigInt64Array.from(columns.codes as NumberArray, BigInt);
      return { files: [{ path: `${stem}.pt`, bytes: encodeTorchTensor(codes, [1, codes.length]) }], entry: null };
    },
    async publish(collection) {
      await listValidation(collection, '.pt');
      if (collection.counts.rejected === 0) return;
      await collection.write(FAILED, failedPaths(collection));
      collection.note(`${FAILED} lists the audio that has no tokens`);
    },
  };
}
