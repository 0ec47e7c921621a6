import { availableParallelism, totalmem } from 'node:os';
import type { Clip } from '../core/clip.js';
import type { Device } from '../core/context.js';
import { type Chain, isDrop, openChain, type Step } from './chain.js';
import { batch, mapInOrder } from './flow.js';
import type { Metrics } from './metrics.js';
import { Pool } from './pool.js';
import type { PreparedStage } from './prepare.js';
import { dropRow, type Item, type Row } from './row.js';

const CPU: Device = { provider: 'cpu', index: 0 };
/** Seconds of audio per trip to a worker: enough to hide the trip, few enough to keep the workers evenly loaded. */
const BATCH_SECONDS = { light: 60, encoderOnCpu: 20, encoderOnGpu: 400 };
/** Batches under way per worker. The spare ones keep the others busy while the oldest is slow. */
const BATCHES_PER_WORKER = 4;
const BYTES_PER_ENCODER = 2 ** 30;

/** Neighbouring stages that share one trip to a worker. */
export interface Segment {
  steps: Step[];
  /** One per worker; none if the segment runs on the main thread. */
  devices: Device[];
  batchSeconds: number;
}

function defaultWorkers(holdsModel: boolean, gpus: number): number {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  const affordable = holdsModel ? Math.floor(memory / BYTES_PER_ENCODER) : Infinity;
  return Math.max(1, Math.min(availableParallelism() - gpus, affordable));
}

/** Cuts the stages into as few segments as their places allow. A light stage runs where the one before it does. */
export function planSegments(stages: PreparedStage[], devices: Device[], workers?: number): Segment[] {
  const gpus = devices.filter(({ provider }) => provider !== 'cpu');
  const groups: { place: 'main' | 'cpu' | 'gpu'; stages: PreparedStage[] }[] = [];
  for (const stage of stages) {
    const { runs, module } = stage.spec;
    const last = groups.at(-1);
    const onGpu = runs === 'device' && gpus.length > 0;
    const place = !module ? 'main' : runs === 'anywhere' ? (last?.place ?? 'main') : onGpu ? 'gpu' : 'cpu';
    if (last?.place === place) last.stages.push(stage);
    else groups.push({ place, stages: [stage] });
  }
  return groups.map(({ place, stages }) => {
    const steps = stages.map(({ label, spec, options, assets }) => ({
      label,
      spec: place === 'main' ? spec : spec.module!,
      options,
      assets,
    }));
    if (place === 'main') return { steps, devices: [], batchSeconds: BATCH_SECONDS.light };
    if (place === 'gpu') return { steps, devices: gpus, batchSeconds: BATCH_SECONDS.encoderOnGpu };
    const holdsModel = stages.some(({ spec }) => spec.runs === 'device');
    return {
      steps,
      devices: new Array<Device>(workers ?? defaultWorkers(holdsModel, gpus.length)).fill(CPU),
      batchSeconds: holdsModel ? BATCH_SECONDS.encoderOnCpu : BATCH_SECONDS.light,
    };
  });
}

/** A row's weight in seconds of audio. Before decoding it is a guess, in which the bytes overrule false metadata. */
function secondsOf({ clip }: Item): number {
  const bytes = clip?.encoded?.length ?? 0;
  return Math.max(0.1, clip?.duration ?? bytes / 8000, bytes / 100_000);
}

/** Runs the rows through a segment, in order, with a bounded amount of audio under way. */
export async function* runSegment(
  items: AsyncIterable<Item>,
  { steps, devices, batchSeconds }: Segment,
  { keepAudio, metrics, signal }: { keepAudio: boolean; metrics: Metrics; signal: AbortSignal },
): AsyncGenerator<Item> {
  const pool = devices.length > 0 ? new Pool(steps, devices, keepAudio) : undefined;
  const close = () => pool?.close();
  signal.addEventListener('abort', close);
  const run: Chain = pool ? (clips: Clip[]) => pool.run(clips) : await openChain(steps, CPU);

  async function work(items: Item[]): Promise<Item[]> {
    const rows = items.filter((item): item is Row => item.clip !== undefined);
    if (rows.length === 0) return items;
    const { outcomes, tallies } = await run(rows.map(({ clip }) => clip!));
    for (const [i, outcome] of outcomes.entries()) {
      if (isDrop(outcome)) {
        dropRow(rows[i]!, outcome);
        metrics.dropped(outcome.stage, outcome.reason);
      } else rows[i]!.clip = outcome;
    }
    for (const { stage, passed, audioSeconds, busySeconds } of tallies) {
      metrics.passed(stage, passed, audioSeconds);
      metrics.latency.observe({ stage }, busySeconds);
    }
    return items;
  }

  // A long recording takes up a worker's whole share of the budget, but no more: each worker can still have one.
  const share = BATCHES_PER_WORKER * batchSeconds;
  const window = {
    most: pool ? devices.length * BATCHES_PER_WORKER : 1,
    weight: (items: Item[]) =>
      Math.min(
        share,
        items.reduce((sum, item) => sum + secondsOf(item), 0),
      ),
    budget: share * (devices.length + 1),
  };
  try {
    const batches = batch(items, { weight: secondsOf, full: batchSeconds, waitMs: pool ? 200 : 20 });
    for await (const done of mapInOrder(batches, window, work)) yield* done;
  } finally {
    signal.removeEventListener('abort', close);
    await close();
  }
}
