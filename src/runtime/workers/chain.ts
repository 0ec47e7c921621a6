import type { Clip, Value } from '../../core/clip.js';
import type { Device } from '../../core/context.js';
import { messageOf, Rejection, RunError } from '../../core/errors.js';
import { type Drop, FILTER_REASONS, REJECT_REASONS } from '../../core/reasons.js';
import type { Helpers, Processor, StageSpec } from '../../core/stage.js';
import type { StageDrop } from '../row.js';
import type { Errand } from './helpers.js';
import { settler } from './settle.js';

/** A prepared stage. For another thread to open it, `spec` is the URL of its module. */
export interface Step {
  label: string;
  spec: StageSpec | string;
  options: unknown;
  assets: unknown;
}

export interface Tally {
  stage: string;
  passed: number;
  audioSeconds: number;
  /** Of the audio and the added columns, in the clips that passed. */
  bytes: number;
  busySeconds: number;
}

export interface ChainResult {
  /** For each clip, what it became or why it was dropped. */
  outcomes: (Clip | StageDrop)[];
  tallies: Tally[];
}

/** Told before and after a clip goes through a stage that has a `timeout`. */
export interface Guard {
  enter(step: number, clip: number, seconds: number): void;
  leave(): void;
}

/** Called after each step, with the clips that have thereby passed the whole chain. */
type AfterStep = (finished: Clip[]) => void;

export interface Chain {
  (clips: Clip[], guard?: Guard, afterStep?: AfterStep): Promise<ChainResult>;
  help(errand: Errand): Promise<unknown>;
}

export const isDrop = (outcome: Clip | StageDrop): outcome is StageDrop => 'reason' in outcome;

export const passedOf = ({ outcomes }: ChainResult): Clip[] => outcomes.filter((one): one is Clip => !isDrop(one));

function arrayBytes(value: Value | undefined): number {
  if (typeof value !== 'object' || value === null) return 0;
  if (Array.isArray(value)) return value.reduce((sum, row) => sum + arrayBytes(row), 0);
  return ('data' in value ? value.data : value).byteLength ?? 0;
}

const bytesOf = ({ encoded, audio, columns }: Clip) =>
  [encoded, audio?.samples, ...Object.values(columns)].reduce<number>((sum, value) => sum + arrayBytes(value), 0);

function failure(label: string, what: string, error: unknown): RunError {
  // These are mistakes in the stage's code, so its author needs the line.
  const slip = error instanceof TypeError || error instanceof ReferenceError;
  const line = (slip && /\n +at .*file:.*/.exec(error.stack ?? '')?.[0]) || '';
  return new RunError(`Stage ${label} failed ${what}: ${messageOf(error)}${line}`, { cause: error });
}

/** Opens stages that run one after the other in this thread. */
export async function openChain(steps: Step[], device: Device, helpers?: (step: number) => Helpers): Promise<Chain> {
  const links: { label: string; spec: StageSpec; processor: Processor; own: boolean }[] = [];
  for (const step of steps) {
    const { label, spec: given, options, assets } = step;
    try {
      const spec: StageSpec = typeof given === 'string' ? (await import(given)).default : given;
      links.push({ label, spec, processor: await spec.open(options, assets, device), own: !letsGo(step) });
    } catch (error) {
      throw failure(label, 'to start', error);
    }
  }

  async function judge(step: number, live: [number, Clip][], guard?: Guard): Promise<(Drop | undefined)[]> {
    const { label, spec, processor, own } = links[step]!;
    if ('batch' in processor) {
      try {
        const clips = live.map(([, clip]) => clip);
        const settlers = own ? clips.map(settler) : [];
        const verdicts = await processor.batch(clips, helpers?.(step));
        for (const settle of settlers) settle();
        return verdicts ?? [];
      } catch (error) {
        throw failure(label, `on a batch that starts with ${live[0]![1].id}`, error);
      }
    }
    const verdicts: (Drop | undefined)[] = [];
    for (const [index, clip] of live) {
      if (spec.timeout) guard?.enter(step, index, spec.timeout(clip));
      try {
        const settle = own ? settler(clip) : undefined;
        const verdict = await processor.each(clip);
        settle?.();
        verdicts.push(verdict ?? undefined);
      } catch (error) {
        if (!(error instanceof Rejection)) throw failure(label, `on ${clip.id} in ${clip.shard}`, error);
        verdicts.push(error.drop);
      } finally {
        guard?.leave();
      }
    }
    return verdicts;
  }

  async function help({ step, part }: Errand): Promise<unknown> {
    const { processor } = links[step]!;
    return 'batch' in processor ? processor.help?.(part) : undefined;
  }

  async function runGroup(
    group: [number, Clip][],
    { outcomes, tallies }: ChainResult,
    guard?: Guard,
    afterStep?: AfterStep,
  ) {
    let live = group;
    for (const [step, { label, own }] of links.entries()) {
      if (live.length === 0) break;
      const start = performance.now();
      const verdicts = await judge(step, live, guard);
      if (own && verdicts.length > 0 && verdicts.length !== live.length) {
        throw new RunError(`Stage ${label} must return nothing, or one verdict for each clip of the batch`);
      }
      for (const [i, verdict] of verdicts.entries()) {
        if (!verdict) continue;
        if (!Object.hasOwn(FILTER_REASONS, verdict.reason) && !Object.hasOwn(REJECT_REASONS, verdict.reason)) {
          throw new RunError(
            `Stage ${label} must return nothing, or { reason: 'custom', detail } to leave the clip out`,
          );
        }
        outcomes[live[i]![0]] = { stage: label, reason: verdict.reason, detail: String(verdict.detail) };
      }
      live = live.filter((_, i) => !verdicts[i]);
      tallies[step] ??= { stage: label, passed: 0, audioSeconds: 0, bytes: 0, busySeconds: 0 };
      const tally = tallies[step];
      for (const [, clip] of live) {
        tally.passed++;
        tally.audioSeconds += clip.duration ?? 0;
        tally.bytes += bytesOf(clip);
      }
      afterStep?.(step === links.length - 1 ? live.map(([, clip]) => clip) : []);
      tally.busySeconds += (performance.now() - start) / 1000;
    }
  }

  async function run(clips: Clip[], guard?: Guard, afterStep?: AfterStep): Promise<ChainResult> {
    const result: ChainResult = { outcomes: [...clips], tallies: [] };
    const all = [...clips.entries()];
    // Taken through all steps alone, a clip stays in the cache, and the next one reuses its memory.
    const groups = links.some(({ processor }) => 'batch' in processor) ? [all] : all.map((one) => [one]);
    for (const group of groups) await runGroup(group, result, guard, afterStep);
    return result;
  }

  return Object.assign(run, { help });
}

const OUR_STAGES = new URL('../../stages/', import.meta.url).href;

/** Whether a step keeps no audio that has left its clip. A stage of the user's own may. */
export const letsGo = ({ spec }: Step): boolean =>
  String(typeof spec === 'string' ? spec : spec.module).startsWith(OUR_STAGES);
