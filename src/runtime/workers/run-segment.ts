import type { Clip } from '../../core/clip.js';
import { CPU } from '../../core/context.js';
import { free } from '../../core/free.js';
import { batch, mapInOrder } from '../flow.js';
import type { Metrics } from '../metrics/metrics.js';
import type { Station } from '../metrics/station.js';
import { dropRow, type Item, type Row, sampleBuffers } from '../row.js';
import { type ChainResult, isDrop, openChain, passedOf } from './chain.js';
import type { Parcels } from './parcel.js';
import { Pool } from './pool.js';
import { deviceName, type Segment } from './segments.js';
import type { Onward } from './worker.js';

/** How long all workers must have been busy for more to be added. */
const GROW_MS = 150;

export interface SegmentRun {
  onward: Onward;
  /** Nothing but the clips has their encoded bytes. */
  ownsBytes?: boolean;
  parcels: Parcels;
  station: Station;
  metrics: Metrics;
  signal: AbortSignal;
  log(message: string): void;
}

interface Runner {
  /** How many are in use now. */
  workers(): number;
  run(clips: Clip[]): Promise<ChainResult>;
  close?(): Promise<void>;
}

/** A clip's weight in seconds of audio. Before decoding it is a guess, in which the bytes overrule false metadata. */
function secondsOf(clip: Clip | undefined): number {
  const bytes = clip?.encoded?.length ?? 0;
  return Math.max(0.1, clip?.duration ?? bytes / 8000, bytes / 100_000);
}

/** Work on the main thread cannot be ended, so a stop leaves it behind. */
function unlessStopped<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const stop = () => reject(signal.reason);
    signal.addEventListener('abort', stop);
    work()
      .then(resolve, reject)
      .finally(() => signal.removeEventListener('abort', stop));
  });
}

async function onMainThread({ steps }: Segment, { station, signal }: SegmentRun): Promise<Runner> {
  const chain = await unlessStopped(signal, () => openChain(steps, CPU));
  return {
    workers: () => 0,
    run(clips) {
      station.set({ working: 1 });
      return unlessStopped(signal, () => chain(clips)).finally(() => station.set({ working: 0 }));
    },
  };
}

function inWorkers(
  { steps, devices, firstWorkers, batches }: Segment,
  { onward, ownsBytes, parcels, station, metrics, log }: SegmentRun,
): Runner {
  for (const device of devices) metrics.workerStarted(deviceName(device));
  const pool = new Pool({ steps, onward }, devices, firstWorkers, {
    onOccupation: (occupation) => station.set(occupation),
    onEncoderMemory: (gain) => metrics.encoderMemory.inc(gain),
    onRetire(device, failure) {
      metrics.workerFailed(deviceName(device));
      log(`A worker on ${deviceName(device)} is out of use, and the others take over its work. ${failure}`);
    },
  });
  const growing = setInterval(() => pool.grow(!station.blocked), GROW_MS).unref();
  return {
    workers: () => pool.size,
    async run(clips) {
      const fill = clips.reduce((sum, clip) => sum + secondsOf(clip), 0) / batches.seconds;
      const { device, seconds, ...result } = await pool.run(clips);
      // The worker had copies.
      if (ownsBytes) free(clips.flatMap(({ encoded }) => encoded ?? []));
      parcels.exchange(clips, passedOf(result));
      const audioSeconds = result.tallies.at(-1)?.audioSeconds ?? 0;
      metrics.batchDone(deviceName(device), { fill, seconds, audioSeconds });
      return result;
    },
    close() {
      clearInterval(growing);
      return pool.close();
    },
  };
}

/** Runs the rows through a segment, in order, with a bounded amount of audio under way. */
export async function* runSegment(items: AsyncIterable<Item>, segment: Segment, run: SegmentRun): AsyncGenerator<Item> {
  const { steps, devices } = segment;
  const { seconds, rows: mostRows, perWorker } = segment.batches;
  const { station, metrics, signal } = run;
  const pooled = devices.length > 0;
  const runner = pooled ? inWorkers(segment, run) : await onMainThread(segment, run);
  const close = () => runner.close?.();
  signal.addEventListener('abort', close);

  async function work(items: Item[]): Promise<Item[]> {
    const rows = items.filter((item): item is Row => item.clip !== undefined);
    if (rows.length === 0) return items;
    const result = await runner.run(rows.map(({ clip }) => clip!));
    const { outcomes, tallies } = result;
    const passed = passedOf(result);
    const ownsAudio = pooled && sampleBuffers(passed).length === passed.length;
    for (const [i, outcome] of outcomes.entries()) {
      if (isDrop(outcome)) {
        dropRow(rows[i]!, outcome);
        metrics.dropped(outcome.stage, outcome.reason);
      } else Object.assign(rows[i]!, { clip: outcome, ownsAudio });
    }
    for (const { stage, passed, audioSeconds, bytes, busySeconds } of tallies) {
      metrics.passed(stage, passed, audioSeconds);
      metrics.bytes.inc({ stage }, bytes);
      metrics.latency.observe({ stage }, busySeconds);
    }
    station.weigh(tallies.map(({ busySeconds }) => busySeconds));
    return items;
  }

  const weightOf = ({ clip }: Item) => Math.max(seconds / mostRows, secondsOf(clip));
  // A long recording takes up a worker's whole share of the budget, but no more: each worker can still have one.
  const share = perWorker * seconds;
  const window = {
    most: pooled ? devices.length * perWorker : 1,
    weight: (items: Item[]) =>
      Math.min(
        share,
        items.reduce((sum, item) => sum + weightOf(item), 0),
      ),
    get budget() {
      return share * (runner.workers() + 1);
    },
    onFill: (fill: number) => metrics.queueFill.set({ stage: steps[0]!.label }, fill),
  };
  try {
    const batches = batch(items, {
      weight: weightOf,
      full: seconds,
      waitMs: pooled ? 200 : 20,
    });
    for await (const done of mapInOrder(batches, window, work)) {
      station.set({ blocked: true });
      yield* done;
      station.set({ blocked: false });
    }
  } finally {
    signal.removeEventListener('abort', close);
    await close();
  }
}
