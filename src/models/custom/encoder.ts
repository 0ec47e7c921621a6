import type { Value } from '../../core/clip.js';
import { messageOf, RunError } from '../../core/errors.js';
import type { Drop } from '../../core/reasons.js';
import { isOutOfMemory } from '../pass.js';
import type { OpenSession, Tensors } from '../session.js';
import { feederFor } from './inputs.js';
import { type Declaration, framesOf } from './options.js';
import { cellOf } from './outputs.js';

export type Encoded = { columns: Record<string, Value> } | { drop: Drop };

/** No clip in a batch is shorter than this share of the longest. */
const LEAST_SHARE = 0.75;
const TRIAL_SECONDS = 2;

/** Runs a user's model as declared, after a trial on silence that shows a wrong declaration before any row is lost. */
export async function openCustom(
  { rate, inputs, outputs, batchSeconds }: Declaration,
  session: OpenSession,
): Promise<(clips: Float32Array[]) => Promise<Encoded[]>> {
  const { batches, fixed, feeds } = feederFor(inputs, session.inputs);
  const declared = Object.entries(outputs).map(([column, output]) => ({
    ...output,
    column,
    from: output.from ?? column,
  }));
  const wanted = [...new Set(declared.map(({ from }) => from))];
  const missing = wanted.find((name) => !session.outputs.includes(name));
  if (missing) throw new RunError(`The model has no output ${missing}, only ${session.outputs.join(', ')}`);
  let budget = batches ? batchSeconds * rate : 0;

  /** Clips come longest first. */
  const widthOf = (clips: Float32Array[]) => fixed ?? clips[0]!.length;
  const call = (clips: Float32Array[]) => session.call(feeds(clips, widthOf(clips)), wanted);
  const divide = (clips: Float32Array[], results: Tensors): Encoded[] =>
    clips.map(({ length }, index) => {
      const place = { index, count: clips.length, length, width: widthOf(clips), rate };
      const cells = declared.map((output) => [
        output.column,
        cellOf(output.column, output, results[output.from]!, place),
      ]);
      return { columns: Object.fromEntries(cells) };
    });

  const silence = (share: number) => new Float32Array(Math.round(share * (fixed ?? TRIAL_SECONDS * rate)));
  async function trial(clips: Float32Array[]): Promise<void> {
    const results = await call(clips).catch((error) => {
      throw new RunError(`The model fails on silence: ${messageOf(error)}`);
    });
    divide(clips, results);
  }
  await trial(batches ? [silence(1), silence(LEAST_SHARE)] : [silence(fixed ? LEAST_SHARE : 1)]);

  async function encode(clips: Float32Array[]): Promise<Encoded[]> {
    const results = await call(clips).catch((error) => new Error(messageOf(error)));
    if (!(results instanceof Error)) return divide(clips, results);
    if (clips.length > 1) {
      if (isOutOfMemory(results)) budget = Math.min(budget, (clips.length * widthOf(clips)) / 2);
      const half = Math.ceil(clips.length / 2);
      return [...(await encode(clips.slice(0, half))), ...(await encode(clips.slice(half)))];
    }
    // If the device has broken down, the clip is not to blame.
    await trial([silence(1)]);
    return [{ drop: { reason: 'model_failed', detail: results.message.slice(0, 500) } }];
  }

  function refuse({ length }: Float32Array): Drop | undefined {
    if (length > (fixed ?? length)) {
      return { reason: 'too_large', detail: `the model takes ${fixed} samples, and the clip has ${length}` };
    }
    const short = declared.find((output) => (framesOf(output, length, rate) ?? 1) < 1);
    return short && { reason: 'model_failed', detail: `${length} samples are less than a frame of ${short.column}` };
  }

  return async (clips) => {
    const done = new Map<Float32Array, Encoded>();
    for (const clip of clips) {
      const drop = refuse(clip);
      if (drop) done.set(clip, { drop });
    }
    const waiting = clips.filter((clip) => !done.has(clip)).sort((a, b) => b.length - a.length);
    while (waiting.length > 0) {
      const width = widthOf(waiting);
      const alike = waiting.filter(({ length }) => fixed || length >= LEAST_SHARE * width).length;
      const batch = waiting.splice(0, Math.max(1, Math.min(alike, Math.floor(budget / width))));
      for (const [i, result] of (await encode(batch)).entries()) done.set(batch[i]!, result);
    }
    return clips.map((clip) => done.get(clip)!);
  };
}
