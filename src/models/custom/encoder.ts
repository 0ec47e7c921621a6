import type { Value } from '../../core/clip.js';
import { messageOf, RunError } from '../../core/errors.js';
import { seeded } from '../../core/random.js';
import type { Drop } from '../../core/reasons.js';
import type { OpenSession, Tensors } from '../graph/session.js';
import { isOutOfMemory } from '../tiling/pass.js';
import { feederFor } from './inputs.js';
import { type Declaration, framesOf } from './options.js';
import { alike, cellOf } from './outputs.js';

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
  const divide = (clips: Float32Array[], results: Tensors): { columns: Record<string, Value> }[] =>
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

  /** Many models take a mask and still let padding into a norm or a convolution. Silence would not show that. */
  async function ignoresPadding(): Promise<boolean> {
    const random = seeded(1);
    const noise = (share: number) => silence(share).map(() => random() - 0.5);
    const pair = [noise(1), noise(LEAST_SHARE)];
    const last = async (clips: Float32Array[]) => divide(clips, await call(clips)).at(-1)!.columns;
    return alike(await last(pair), await last(pair.slice(1)));
  }
  if (batches && !(await ignoresPadding().catch(() => false))) budget = 0;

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
      const similar = waiting.filter(({ length }) => fixed || length >= LEAST_SHARE * width).length;
      const batch = waiting.splice(0, Math.max(1, Math.min(similar, Math.floor(budget / width))));
      for (const [i, result] of (await encode(batch)).entries()) done.set(batch[i]!, result);
    }
    return clips.map((clip) => done.get(clip)!);
  };
}
