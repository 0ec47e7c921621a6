import type { Matrix } from '../../core/clip.js';

/** Centres each column in place, and divides it by `spread` of its sample variance. It takes at least two rows. */
export function standardise({ data, width }: Matrix, spread: (variance: number) => number): void {
  const rows = data.length / width;
  const means = new Float64Array(width);
  const squares = new Float64Array(width);
  for (let at = 0; at < data.length; at += width) for (let i = 0; i < width; i++) means[i]! += data[at + i]!;
  for (let i = 0; i < width; i++) means[i]! /= rows;
  for (let at = 0; at < data.length; at += width) {
    for (let i = 0; i < width; i++) squares[i]! += (data[at + i]! - means[i]!) * (data[at + i]! - means[i]!);
  }
  const scales = squares.map((sum) => 1 / spread(sum / (rows - 1)));
  for (let at = 0; at < data.length; at += width) {
    for (let i = 0; i < width; i++) data[at + i] = (data[at + i]! - means[i]!) * scales[i]!;
  }
}
