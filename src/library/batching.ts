import { Transform } from 'node:stream';
import type { Clip } from '../core/clip.js';
import { UsageError } from '../core/errors.js';
import { seeded, shuffled } from '../core/random.js';

/** Clips in one bucket differ in length by at most this factor, unless boundaries are given. */
const BUCKET_RATIO = 1.25;

/** Mixes a stream through a buffer of `size` items. The same seed and input give the same order. */
export function shuffle<T = Clip>({ size, seed }: { size: number; seed: number }): AsyncIterable<T> & Transform {
  if (!(size >= 1)) throw new UsageError('shuffle: size must be at least 1');
  const random = seeded(seed);
  const buffer: T[] = [];
  return new Transform({
    objectMode: true,
    transform(item: T, _, done) {
      if (buffer.length < size) {
        buffer.push(item);
        return done();
      }
      done(null, buffer.splice(Math.floor(random() * buffer.length), 1, item)[0]);
    },
    flush(done) {
      for (const item of shuffled(buffer.splice(0), random)) this.push(item);
      done();
    },
  });
}

export interface Bucketing {
  /** A batch holds at most this much audio, padding included. A longer clip is a batch of its own. */
  maxSeconds: number;
  /** Durations, in ascending order, at which a new bucket starts. By default each is a quarter above the last. */
  boundaries?: number[];
}

/** Groups clips of similar duration into batches. The batches that are not full come at the end; none is dropped. */
export function bucket({ maxSeconds, boundaries }: Bucketing): AsyncIterable<Clip[]> & Transform {
  if (!(maxSeconds > 0)) throw new UsageError('bucket: maxSeconds must be above 0');
  const open = new Map<number, { clips: Clip[]; longest: number }>();
  const bucketOf = (seconds: number) =>
    boundaries
      ? boundaries.findLastIndex((start) => start <= seconds)
      : Math.floor(Math.log(Math.max(seconds, 0.1)) / Math.log(BUCKET_RATIO));
  return new Transform({
    objectMode: true,
    highWaterMark: 1,
    transform(clip: Clip, _, done) {
      if (clip.duration === null) return done(new UsageError(`bucket: ${clip.id} has no duration; decode it first`));
      const key = bucketOf(clip.duration);
      const { clips, longest } = open.get(key) ?? { clips: [], longest: 0 };
      const grown = Math.max(longest, clip.duration);
      const full = clips.length > 0 && grown * (clips.length + 1) > maxSeconds;
      if (full) this.push(clips.splice(0));
      clips.push(clip);
      open.set(key, { clips, longest: full ? clip.duration : grown });
      done();
    },
    flush(done) {
      for (const { clips } of open.values()) this.push(clips);
      done();
    },
  });
}
