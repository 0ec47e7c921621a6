// What the stages that encode audio share.
import type { Clip } from '../core/clip.js';
import type { Drop } from '../core/reasons.js';
import type { Helpers, Processor } from '../core/stage.js';

/** Gives each clip's codes in one array, codebook after codebook. */
export type Encoder = (clips: Float32Array[]) => Promise<Int16Array[]>;

/** Clips share tiles, so a value that overflowed in one would spoil its neighbours. */
const LOUDEST = 2 ** 32;

/** Reorders codes from frame after frame to codebook after codebook. Codebook `i` has `rates[i]` codes per frame. */
export function byCodebook(byFrame: Float32Array, rates: number[]): Int16Array {
  const width = rates.reduce((sum, rate) => sum + rate);
  const codes = new Int16Array(byFrame.length);
  let column = 0;
  let to = 0;
  for (const rate of rates) {
    for (let from = column; from < byFrame.length; from += width) {
      for (let i = 0; i < rate; i++) codes[to++] = byFrame[from + i]!;
    }
    column += rate;
  }
  return codes;
}

/** Refuses clips with a number of samples outside a model's range. */
export function lengthWithin({ fewest, most }: { fewest: number; most: number }, rate: number) {
  return ({ length }: Float32Array): Drop | undefined => {
    if (length > most) return { reason: 'too_large', detail: `the model takes at most ${most / rate} s` };
    if (length === 0 || length >= fewest) return undefined;
    return { reason: 'too_short', detail: `${length} samples at ${rate} Hz; the model takes at least ${fewest}` };
  };
}

function unfit(samples: Float32Array): Drop | undefined {
  if (samples.length === 0) return { reason: 'empty_audio', detail: 'there are no samples to encode' };
  for (let i = 0; i < samples.length; i++) {
    if (!(Math.abs(samples[i]!) <= LOUDEST))
      return { reason: 'undecodable_audio', detail: `sample ${i} is ${samples[i]}` };
  }
  return undefined;
}

/**
 * Encodes the clips that can be, and rejects the others. `store` must copy what it keeps: a result is a view of the
 * whole message from the encoder's process, all of which would travel on with each clip.
 */
export function encoding<Result>(
  encode: (clips: Float32Array[], helpers?: Helpers) => Promise<Result[]>,
  store: (clip: Clip, result: Result) => Drop | undefined,
  refuse: (samples: Float32Array) => Drop | undefined = () => undefined,
): Processor {
  return {
    async batch(clips, helpers) {
      const samples = clips.map((clip) => clip.audio!.samples);
      const verdicts = samples.map((one) => refuse(one) ?? unfit(one));
      const results = await encode(
        samples.filter((_, i) => !verdicts[i]),
        helpers,
      );
      let next = 0;
      return clips.map((clip, i) => verdicts[i] ?? store(clip, results[next++]!));
    },
  };
}
