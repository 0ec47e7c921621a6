import type { NumberArray } from '../../core/clip.js';
import type { Facts } from '../../core/stage.js';

export const REPEATS = ['none', 'firstCode', 'wholeFrame'] as const;

/**
 * Returns a function that flattens `codes[codebook][step]` into tokens, frame by frame. Within a frame, codes are in the
 * order in which they start, the coarsest first, and each place has a range of ids to itself.
 */
export function interleaver(
  { rates, codebookSize }: NonNullable<Facts['codec']>,
  firstToken: number,
  dropRepeats: (typeof REPEATS)[number],
): (codes: NumberArray[]) => Int32Array {
  const places = rates
    .flatMap((rate, codebook) => Array.from({ length: rate }, (_, step) => ({ codebook, rate, step })))
    .sort((a, b) => a.step / a.rate - b.step / b.rate);
  const width = places.length;
  const compared = { none: 0, firstCode: 1, wholeFrame: width }[dropRepeats];

  return (codes) => {
    const frames = codes[0]!.length / rates[0]!;
    const tokens = new Int32Array(frames * width);
    let end = 0;
    for (let frame = 0; frame < frames; frame++) {
      let repeats = compared > 0 && end > 0;
      for (let i = 0; i < width; i++) {
        const { codebook, rate, step } = places[i]!;
        tokens[end + i] = firstToken + i * codebookSize + codes[codebook]![frame * rate + step]!;
        if (repeats && i < compared) repeats = tokens[end + i] === tokens[end + i - width];
      }
      if (!repeats) end += width;
    }
    return tokens.subarray(0, end);
  };
}
