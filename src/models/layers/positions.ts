// What attention is told of where each row lies in its clip.
import { HIDDEN } from './attention.js';

/** The angles are rounded to float32 as PyTorch rounds them, which shows in long clips. */
export function rotaryTables(
  positions: Int32Array,
  width: number,
  theta: number,
): { cos: Float32Array; sin: Float32Array } {
  const { fround } = Math;
  const half = width / 2;
  const cos = new Float32Array(positions.length * width);
  const sin = new Float32Array(positions.length * width);
  for (let i = 0; i < half; i++) {
    const frequency = fround(1 / fround(theta ** fround(i / half)));
    for (let row = 0, at = i; row < positions.length; row++, at += width) {
      const angle = fround(positions[row]! * frequency);
      cos[at] = cos[at + half] = Math.cos(angle);
      sin[at + half] = Math.sin(angle);
      sin[at] = -sin[at + half]!;
    }
  }
  return { cos, sin };
}

/** Lets each row see back to the start of its clip or window, among `past` earlier rows and the tile's own. */
export function bandMask(positions: Int32Array, past: number, window: number): Float32Array {
  const keys = past + positions.length;
  const mask = new Float32Array(positions.length * keys).fill(HIDDEN);
  positions.forEach((position, row) => {
    const self = row * keys + past + row;
    mask.fill(0, self - Math.min(position, window - 1), self + 1);
  });
  return mask;
}
