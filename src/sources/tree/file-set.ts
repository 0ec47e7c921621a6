// Clips that lie in a folder tree, divided into shards.
import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import type { Clip } from '../../core/clip.js';
import { Rejection, RunError } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import type { Shard, Source } from '../../core/source.js';
import { readWhole } from '../../io/local-file.js';
import { stat } from '../../io/quick-fs.js';
import { rejected, type Verdict } from '../common/fields.js';
import { readAhead } from '../common/read-ahead.js';

/** What one row is made from. Plain JSON, all of which counts towards its shard's version. */
export interface Sample {
  /** Unique in the set. */
  key: string;
}

export interface FileSet<Item extends Sample> {
  samples: AsyncIterable<Item>;
  shardClips: number;
  /** The message for a set without samples. */
  nothing: string;
  /** The files that a sample is made from. */
  pathsOf(sample: Item): string[];
  verdictOf(sample: Item, shard: string): Promise<Verdict>;
}

/** Cuts where a key's hash says, so that adding or removing a clip leaves all other shards as they are. */
async function* divide<Item extends Sample>({ samples, shardClips }: FileSet<Item>): AsyncGenerator<Item[]> {
  const least = Math.floor(shardClips / 2);
  let run: Item[] = [];
  for await (const sample of samples) {
    const due = run.length >= Math.max(1, least) && crc32(sample.key) % (shardClips - least) === 0;
    if (due || run.length >= 3 * shardClips) {
      yield run;
      run = [];
    }
    run.push(sample);
  }
  if (run.length > 0) yield run;
}

async function describe(name: string, paths: string[], packed: string): Promise<Shard> {
  const version = createHash('sha256').update(packed);
  let size = 0;
  for (const stats of await Promise.all(paths.map((path) => stat(path).catch(() => undefined)))) {
    version.update(stats ? `${stats.size} ${Math.trunc(stats.mtimeMs)}\n` : '\n');
    size += stats?.size ?? 0;
  }
  return { name, size, version: version.digest('hex').slice(0, 16) };
}

/** A shard is named after its first sample. */
export async function openFileSet<Item extends Sample>(set: FileSet<Item>, signal: AbortSignal): Promise<Source> {
  const shards: Shard[] = [];
  // As text, a million samples take tens of megabytes rather than hundreds.
  const packed: string[] = [];
  for await (const samples of divide(set)) {
    signal.throwIfAborted();
    packed.push(JSON.stringify(samples));
    shards.push(await describe(samples[0]!.key, samples.flatMap(set.pathsOf), packed.at(-1)!));
  }
  if (shards.length === 0) throw new RunError(set.nothing);
  return {
    shards,
    ownsBytes: true,
    read(index, cursor, signal) {
      const { name, size } = shards[index]!;
      const samples: Item[] = JSON.parse(packed[index]!);
      return readAhead([...samples.keys()].slice(Number(cursor ?? 0)), async (row) => {
        signal.throwIfAborted();
        const offset = Math.round((size! * (row + 1)) / samples.length);
        return { ...(await set.verdictOf(samples[row]!, name)), cursor: row + 1, offset };
      });
    },
    close: async () => {},
  };
}

/** Gives a clip the file at its path. */
export async function withAudio(clip: Clip & { path: string }): Promise<Verdict> {
  const { id, path } = clip;
  try {
    const encoded = await readWhole(path, LIMITS.entryBytes);
    if (typeof encoded === 'string') throw new Rejection('missing_audio', `${path} ${encoded}`);
    return { clip: { ...clip, encoded } };
  } catch (error) {
    return { ...rejected(id, error), path };
  }
}
