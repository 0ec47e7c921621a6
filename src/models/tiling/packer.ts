import type { Device } from '../../core/context.js';
import type { Value } from '../graph/graph.js';
import type { Compile } from '../graph/session.js';
import { Pack } from './pack.js';
import { shrink } from './pass.js';

/** A clip's [rows, channels] values. Only the first `valid` rows are attended to; by default all. */
export interface Sequence {
  data: Float32Array;
  valid?: number;
}

/** How a device's work is cut up. Every plan gives the same values. */
export interface PackPlan {
  /** The most that a pack holds, counting each clip as long as its longest. A longer clip is a pack of its own. */
  rows: number;
  /** Rows per tile of a 2-D convolution over features, where two rows become 1 MB. */
  imageRows: number;
  /** Whether convolutions keep to one shape. */
  fixed: boolean;
}

export const PACK_PLANS: Record<Device['provider'], PackPlan> = {
  cpu: { rows: 1280, imageRows: 512, fixed: false },
  cuda: { rows: 8192, imageRows: 2048, fixed: true },
  // Keeps activations under 128 MiB, the most that all adapters can bind.
  webgpu: { rows: 4096, imageRows: 256, fixed: true },
};

/** The result of a graph: a row for each row of the input or, with `perClip`, equally many for each clip. */
export interface Packed {
  value: Value;
  perClip?: boolean;
}

/** Runs layers that see a whole clip, on packs of clips of similar length. */
export async function packedPass(
  compile: Compile,
  plan: PackPlan,
  channels: number,
  build: (pack: Pack) => Packed,
): Promise<(clips: Sequence[]) => Promise<Float32Array[]>> {
  // The quarter is room for the gaps between the clips.
  const pack = new Pack(channels, plan.fixed ? Math.ceil(1.25 * plan.rows) : 1);
  const { value: output, perClip } = build(pack);
  pack.graph.output(output);
  const session = await compile(pack.graph.model);
  // The session has its own copy of the weights.
  pack.graph.model.constants.length = 0;
  let limit = plan.rows;

  return async (sequences) => {
    const results = new Array<Float32Array>(sequences.length);
    const waiting = sequences
      .map(({ data, valid }, place) => ({
        data,
        place,
        rows: data.length / channels,
        valid: valid ?? data.length / channels,
      }))
      .sort((a, b) => b.rows - a.rows);
    while (waiting.length > 0) {
      const longest = waiting[0]!.rows;
      const clips = waiting.slice(0, Math.max(1, Math.floor(limit / longest)));
      const rows = clips.reduce((sum, clip) => sum + clip.rows, 0);
      const input = new Float32Array(rows * channels);
      let filled = 0;
      for (const { data } of clips) {
        input.set(data, filled);
        filled += data.length;
      }
      let result: Float32Array;
      try {
        result = (await session(pack.feeds(input, clips)))[output]!;
      } catch (error) {
        limit = shrink(clips.length * longest, longest, error);
        continue;
      }
      let taken = 0;
      for (const clip of waiting.splice(0, clips.length)) {
        const length = perClip ? result.length / clips.length : (result.length / rows) * clip.rows;
        results[clip.place] = result.subarray(taken, taken + length);
        taken += length;
      }
    }
    return results;
  };
}
