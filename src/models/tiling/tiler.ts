import { free } from '../../core/free.js';
import type { Compile } from '../graph/session.js';
import { type Pass, type Rows, roundUp, rowReader, shrink, type TileSize } from './pass.js';
import { isSolid, type Signal, type Span, Tile } from './tile.js';

/** Early layers have few weights and large activations. There, a second session without the zeroing is worth having. */
const FEW_WEIGHTS = 2 ** 21;

/** The parts of `spans` that lie in [start, end), given that they are in order. */
function within(spans: Span[], start: number, end: number): Span[] {
  return spans
    .map((span) => ({ start: Math.max(span.start, start), end: Math.min(span.end, end) }))
    .filter((span) => span.start < span.end);
}

/**
 * Runs layers of bounded reach over clips of any length. The clips are laid end to end with gaps, and that tape is cut
 * into tiles which overlap by what the layers reach on each side. So a tile may hold many clips, or a part of one.
 */
export async function tiledPass(
  compile: Compile,
  size: TileSize,
  inputChannels: number,
  build: (tile: Tile) => Signal,
): Promise<Pass> {
  const tile = new Tile(inputChannels, size.fixed);
  const { value: output, stride, channels, ...margins } = build(tile);
  tile.graph.output(output);
  const session = await compile(tile.graph.model);
  const few = tile.graph.model.constants.reduce((sum, { data }) => sum + data.length, 0) <= FEW_WEIGHTS;
  const solidModel = few && !size.fixed && tile.solidModel();
  const solidSession = solidModel ? await compile(solidModel) : session;
  // The session has its own copy of the weights.
  tile.graph.model.constants.length = 0;

  const { alignment, gap } = tile;
  const before = roundUp(margins.before * stride, alignment);
  const after = roundUp(margins.after * stride, alignment);
  const smallest = before + alignment + after;
  let limit = Math.max(size.rows, smallest);

  function layOut(lengths: number[]): Span[] {
    let next = 0;
    return lengths.map((length) => {
      const start = next;
      next = roundUp(start + roundUp(length, stride) + gap, alignment);
      return { start, end: start + length };
    });
  }

  async function* run(lengths: number[], source: Rows): Rows {
    const read = rowReader(source);
    const clips = layOut(lengths);
    const total = roundUp(clips.at(-1)?.end ?? 0, alignment);
    const buffer = new Float32Array(roundUp(limit, alignment) * inputChannels);
    // Rows of the tape: the output is complete up to `done`, and `buffer` holds those from `origin` to `filled`.
    let done = 0;
    let filled = 0;
    while (done < total) {
      const origin = done - before;
      const at = (row: number) => (row - origin) * inputChannels;
      const most = roundUp(limit, alignment) - before - after;
      // Where the size is free, equal tiles spare the weights a trip through the cache for a last few rows.
      const body = size.fixed ? most : roundUp((total - done) / Math.ceil((total - done) / most), alignment);
      const rows = before + body + after;
      const end = origin + rows;

      buffer.fill(0, at(filled), at(end));
      for (const span of within(clips, filled, end)) await read(buffer.subarray(at(span.start), at(span.end)));
      filled = Math.max(filled, end);

      const present = clips
        .filter((clip) => clip.end > origin && clip.start < end)
        .map((clip) => ({ start: clip.start - origin, end: clip.end - origin }));
      let result: Float32Array;
      try {
        const contents = { rows, clips: present };
        const feeds = tile.feeds(buffer.subarray(0, at(end)), contents);
        result = (await (isSolid(contents) ? solidSession : session)(feeds))[output]!;
      } catch (error) {
        limit = shrink(rows, smallest, error);
        continue;
      }
      for (const span of within(present, before, before + body)) {
        yield result.subarray((span.start / stride) * channels, Math.ceil(span.end / stride) * channels);
      }
      free([result]);
      buffer.copyWithin(0, at(origin + body), at(filled));
      done += body;
    }
  }

  return { stride, channels, before, after, run };
}

/** Adds layers to a tile's graph, in the way that a device's plan asks for. */
export type Block<Plan> = (tile: Tile, x: Signal, plan: Plan) => Signal;

export function chain<Plan>(blocks: Block<Plan>[]): Block<Plan> {
  return (tile, input, plan) => blocks.reduce((x, block) => block(tile, x, plan), input);
}

/** A pass for each block, starting from mono audio. The last plan takes all the blocks that are left. */
export async function tiledPasses<Plan extends { rows: number }>(
  compile: Compile,
  blocks: Block<Plan>[],
  plans: Plan[],
  fixed: boolean,
): Promise<Pass[]> {
  const passes: Pass[] = [];
  for (const [i, plan] of plans.slice(0, blocks.length).entries()) {
    const block = chain(blocks.slice(i, i === plans.length - 1 ? undefined : i + 1));
    const channels = passes.at(-1)?.channels ?? 1;
    passes.push(
      await tiledPass(compile, { rows: plan.rows, fixed }, channels, (tile) => block(tile, tile.input, plan)),
    );
  }
  return passes;
}
