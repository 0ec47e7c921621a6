// A long recording is encoded in parts, each with the audio around it that its codes depend on. That bounds what is
// copied to an encoder's process, and lets workers that have nothing to do take a share.
import type { Helpers } from '../../core/stage.js';
import { roundUp } from './pass.js';

/** In samples: one frame of codes, and how far its codes depend on the audio before and after it, in whole frames. */
export interface Reach {
  frame: number;
  before: number;
  after: number;
}

/** Clips that begin `offset` samples into their recordings. */
export interface Excerpts {
  clips: Float32Array[];
  offset: number;
}

/** Gives each clip's codes frame after frame. */
export type FrameEncoder = (excerpts: Excerpts) => Promise<Float32Array[]>;

/** A part is worth a worker's start if it has this many samples, a minute at 24 kHz. */
const FEWEST_SAMPLES = 1_440_000;
/** A part's length in margins, which are encoded twice: the least to occupy an idle worker, and the most otherwise. */
const MARGINS = { least: 1, most: 25 };

/** How many parts a clip has, if `workers` are free to take them. */
export function countParts(samples: number, { before, after }: Reach, workers: number): number {
  const least = Math.max(FEWEST_SAMPLES, MARGINS.least * (before + after));
  const most = Math.max(2 * FEWEST_SAMPLES, MARGINS.most * (before + after));
  return Math.max(1, Math.min(roundUp(Math.ceil(samples / most), workers), Math.floor(samples / least)));
}

/** The frames of a clip, from `count` parts that are equal with their margins. */
export async function inParts(
  clip: Float32Array,
  count: number,
  { frame, before, after }: Reach,
  encode: FrameEncoder,
  helpers?: Helpers,
): Promise<Float32Array> {
  const body = roundUp((clip.length - before) / count, frame);
  const edge = (part: number) => (part === 0 ? 0 : Math.min(before + part * body, roundUp(clip.length, frame)));
  const waiting = Array.from({ length: count }, (_, part) => part).filter((part) => edge(part) < clip.length);
  let result!: Float32Array;

  /** Does the next part, and says whether it could. */
  async function take(run: (samples: Float32Array, offset: number) => Promise<unknown>): Promise<boolean> {
    const part = waiting.shift();
    if (part === undefined) return false;
    const [start, end] = [edge(part), edge(part + 1)];
    const offset = Math.max(0, start - before);
    const samples = clip.subarray(offset, end + after);
    const [frames] = ((await run(samples, offset)) ?? []) as Float32Array[];
    if (!frames) {
      waiting.unshift(part);
      return false;
    }
    const width = frames.length / Math.ceil(samples.length / frame);
    const at = (sample: number) => (sample / frame) * width;
    result ??= new Float32Array(at(roundUp(clip.length, frame)));
    result.set(frames.subarray(at(start - offset), at(end - offset)), at(start));
    return true;
  }

  async function delegate(): Promise<void> {
    const ask = (samples: Float32Array, offset: number) => {
      const copy = samples.slice();
      return helpers!.run({ clips: [copy], offset } satisfies Excerpts, [copy.buffer]);
    };
    while (await take(ask));
  }

  let delegated: Promise<void>[] = [];
  while (waiting.length > 0) {
    const own = take((samples, offset) => encode({ clips: [samples], offset }));
    delegated.push(...Array.from({ length: helpers?.idle() ?? 0 }, delegate));
    await own;
    if (waiting.length > 0) continue;
    // A helper may yet give its part back.
    await Promise.all(delegated);
    delegated = [];
  }
  return result;
}
