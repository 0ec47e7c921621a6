// The two ends of a codec that runs in a process of its own.
import type { Clip } from '../../core/clip.js';
import type { Drop } from '../../core/reasons.js';
import type { Helpers, Processor } from '../../core/stage.js';
import { byCodebook, type Encoder, encoding } from '../codec.js';
import { countParts, type Excerpts, type FrameEncoder, inParts, type Reach } from '../tiling/parts.js';
import { type Pass, roundUp, runPasses } from '../tiling/pass.js';
import { host } from './host.js';

interface Traits {
  reach: Reach;
  /** For each codebook, its codes per frame. */
  rates: number[];
}

/** Encodes whole clips. `hosted` is what the module of its process gives. */
export type Codec = Encoder & { hosted: FrameEncoder & Traits };

/** `passes` lead from samples to a row of codes per frame. With `wholeFrames`, a clip is filled up with silence. */
export function codecOf(passes: Pass[], rates: number[], { wholeFrames = false } = {}): Codec {
  let [frame, before, after] = [1, 0, 0];
  for (const pass of passes) {
    before += pass.before * frame;
    after += pass.after * frame;
    frame *= pass.stride;
  }
  const padded = (clip: Float32Array) => {
    const samples = new Float32Array(roundUp(clip.length, frame));
    samples.set(clip);
    return samples;
  };
  const frames: FrameEncoder = ({ clips, offset }) =>
    runPasses(passes, wholeFrames ? clips.map(padded) : clips, 1, offset);
  const reach = { frame, before: roundUp(before, frame), after: roundUp(after, frame) };
  const encode: Encoder = async (clips) => (await frames({ clips, offset: 0 })).map((rows) => byCodebook(rows, rates));
  return Object.assign(encode, { hosted: Object.assign(frames, { reach, rates }) });
}

/** Starts the process of `module`. `store` and `refuse` are those of `encoding`. */
export async function hostCodec<Setup>(
  module: URL,
  setup: Setup,
  store: (clip: Clip, codes: Int16Array) => undefined,
  refuse?: (samples: Float32Array) => Drop | undefined,
): Promise<Processor> {
  const frames = await host<Setup, Excerpts, Float32Array[], Traits>(module, setup);
  const { reach, rates } = frames;

  async function encode(clips: Float32Array[], helpers?: Helpers): Promise<Int16Array[]> {
    const counts = clips.map(({ length }) => countParts(length, reach, 1 + (helpers?.idle() ?? 0)));
    const whole = await frames({ clips: clips.filter((_, i) => counts[i] === 1), offset: 0 });
    const results: Float32Array[] = [];
    for (const [i, count] of counts.entries()) {
      results.push(count === 1 ? whole.shift()! : await inParts(clips[i]!, count, reach, frames, helpers));
    }
    return results.map((rows) => byCodebook(rows, rates));
  }

  return { ...encoding(encode, store, refuse), help: (part) => frames(part as Excerpts) };
}
