// Lays out the tables of mel-kernel.ts, and feeds it a clip in pieces.
import { instantiateWat, type WasmMemory } from '../../core/wat.js';
import type { Band } from './mel.js';
import { type MelMemory, melSource, spansOf } from './mel-kernel.js';
import { reflect } from './stft.js';

const FRAMES_AT_ONCE = 64;

export const fitsSimd = (size: number, hop: number): boolean => (size & (size - 1)) === 0 && hop <= size;

/** Where the kernel's passes leave a bin of a transform of `span` points. */
function placeOf(bin: number, span: number): number {
  return span < 4 ? bin : (bin % 4) * (span / 4) + placeOf(bin >> 2, span / 4);
}

/** Gives a function that fills `output` with the [frames][bands] of ln(max(band, floor)) of centred frames. */
export async function simdLogMel(window: Float64Array, hop: number, filterbank: Band[], floor: number) {
  const [size, half, bands] = [window.length, window.length / 2, filterbank.length];
  const bins = Math.max(...filterbank.map(({ start, weights }) => start + weights.length));
  const spans = spansOf(half);
  const reach = (frames: number) => (frames - 1) * hop + size;
  let top = 0;
  const vectors = (count: number) => {
    top += 16 * Math.ceil(count);
    return top - 16 * Math.ceil(count);
  };
  const at: MelMemory = {
    size,
    hop,
    bands,
    bins,
    points: vectors(size),
    magnitudes: vectors(bins),
    window: vectors(size),
    roots: vectors(spans.reduce((sum, span) => sum + 1.5 * span, 0)),
    untangling: vectors(3 * bins),
    filters: vectors(filterbank.reduce((sum, { weights }) => sum + 1 + weights.length, 0)),
    samples: vectors(reach(FRAMES_AT_ONCE) / 4),
    output: vectors((FRAMES_AT_ONCE * bands) / 4),
  };
  const { memory, run } = await instantiateWat<{ memory: WasmMemory; run(frames: number): void }>(
    melSource(at, floor, top),
  );

  // The tables follow each other, from the window on.
  let next = at.window;
  const number = (value: number) => {
    new Float64Array(memory.buffer, next, 2).fill(value);
    next += 16;
  };
  const addresses = (...values: [number, number]) => {
    new Int32Array(memory.buffer, next, 2).set(values);
    next += 16;
  };
  const root = (turns: number) => [Math.cos(2 * Math.PI * turns), -Math.sin(2 * Math.PI * turns)].forEach(number);
  const pointOf = (bin: number) => at.points + 32 * placeOf(bin % half, half);
  window.forEach(number);
  for (const span of spans) for (let i = 0; i < span / 4; i++) for (const k of [1, 2, 3]) root((i * k) / span);
  for (let bin = 0; bin < bins; bin++) {
    root(bin / size);
    addresses(pointOf(bin), pointOf(half - bin));
  }
  for (const { start, weights } of filterbank) {
    addresses(at.magnitudes + 16 * start, next + 16 * (1 + weights.length));
    for (const weight of weights) number(weight / 2);
  }

  const piece = new Float32Array(memory.buffer, at.samples, reach(FRAMES_AT_ONCE));
  return (samples: Float32Array, output: Float32Array): void => {
    for (let done = 0, total = output.length / bands; done < total; done += FRAMES_AT_ONCE) {
      const frames = Math.min(FRAMES_AT_ONCE, total - done);
      const [start, end] = [done * hop - half, done * hop - half + reach(frames)];
      piece.set(samples.subarray(Math.max(0, start), end), Math.max(0, -start));
      for (let i = start; i < 0; i++) piece[i - start] = samples[reflect(i, samples.length)]!;
      for (let i = samples.length; i < end; i++) piece[i - start] = samples[reflect(i, samples.length)]!;
      run(frames);
      output.set(new Float32Array(memory.buffer, at.output, frames * bands), done * bands);
    }
  };
}
