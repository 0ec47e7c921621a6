import { CPU, type Device } from '../../core/context.js';
import { counted } from '../../core/format.js';
import type { PreparedStage } from '../prepare.js';
import type { Step } from './chain.js';
import { type Resources, resources } from './resources.js';

/** What one trip to a worker takes. */
interface Batches {
  /** Of audio: enough to hide the trip, few enough to keep the workers evenly loaded. */
  seconds: number;
  /** At most. Thousands of short clips under way would outlive the heap's young generation. */
  rows: number;
  /** Under way for each worker. The spare ones keep the others busy while the oldest is slow. */
  perWorker: number;
}

const BATCHES = {
  light: { seconds: 120, rows: 20, perWorker: 2 },
  encoderOnCpu: { seconds: 20, rows: 100, perWorker: 4 },
  encoderOnGpu: { seconds: 400, rows: 800, perWorker: 4 },
} satisfies Record<string, Batches>;
const WORKER_BYTES = { light: 2 ** 28, encoder: 2 ** 30 };
/** At several hundred times real time each, this many decoders outrun a GPU. More would only hold memory. */
const WORKERS_PER_GPU = 16;
/** With a second worker, a GPU runs one batch while the next is copied and laid out. Each GPU must have these for it. */
const FOR_TWO_DRIVERS = { cpus: 4, memoryBytes: 8 * 2 ** 30 };
/** Light stages often outrun the source or the sink, so their workers are added as they prove to be needed. */
const FIRST_LIGHT_WORKERS = 2;

/** Neighbouring stages that share one trip to a worker. */
export interface Segment {
  steps: Step[];
  /** The labels of the steps that could run on a GPU. */
  encoders: string[];
  /** One per worker; none if the segment runs on the main thread. */
  devices: Device[];
  /** How many of them are used from the start. */
  firstWorkers: number;
  /** How many CPU workers the job's cores and memory have room for. */
  mostWorkers: number;
  batches: Batches;
}

export const deviceName = ({ provider, index }: Device): string =>
  provider === 'cpu' ? 'cpu' : `${provider}:${index}`;

export function describePlace({ devices }: Segment): string {
  const [first] = devices;
  if (!first) return 'main thread';
  if (first.provider !== 'cpu') return `${first.provider}:${[...new Set(devices.map(({ index }) => index))].join(',')}`;
  return `cpu (${counted(devices.length, 'worker')})`;
}

/** Cuts the stages into as few segments as their places allow. A light stage runs where the one before it does. */
export function planSegments(
  stages: PreparedStage[],
  devices: Device[],
  workers?: number,
  { cpus, memoryBytes }: Resources = resources(),
): Segment[] {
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
  const gpusInUse = groups.some(({ place }) => place === 'gpu') ? gpus.length : 0;
  // Two copies of several models might not fit on a GPU.
  const doubled =
    stages.filter(({ spec }) => spec.runs === 'device').length === 1 &&
    cpus >= gpusInUse * FOR_TWO_DRIVERS.cpus &&
    memoryBytes >= gpusInUse * FOR_TWO_DRIVERS.memoryBytes;
  const drivers = gpusInUse === 0 ? [] : doubled ? [...gpus, ...gpus] : gpus;

  return groups.map(({ place, stages }) => {
    const steps = stages.map(({ label, spec, options, assets }) => ({
      label,
      spec: place === 'main' ? spec : spec.module!,
      options,
      assets,
    }));
    const encoders = stages.filter(({ spec }) => spec.runs === 'device').map(({ label }) => label);
    const segment = {
      steps,
      encoders,
      devices: [],
      firstWorkers: Infinity,
      mostWorkers: 0,
      batches: BATCHES.light,
    };
    if (place === 'main') return segment;
    if (place === 'gpu') return { ...segment, devices: drivers, batches: BATCHES.encoderOnGpu };

    // Driving a GPU takes a core, and the memory of an encoder.
    const workerBytes = encoders.length * WORKER_BYTES.encoder || WORKER_BYTES.light;
    const affordable = Math.floor((memoryBytes - drivers.length * WORKER_BYTES.encoder) / workerBytes);
    const room = Math.min(affordable, Math.max(cpus - drivers.length, Math.ceil(cpus / 2)));
    const mostWorkers = Math.max(1, room);
    const count = workers ?? Math.min(mostWorkers, gpusInUse * WORKERS_PER_GPU || Infinity);
    return {
      ...segment,
      devices: new Array<Device>(count).fill(CPU),
      firstWorkers: workers ?? (encoders.length > 0 ? count : FIRST_LIGHT_WORKERS),
      mostWorkers,
      batches: encoders.length > 0 ? BATCHES.encoderOnCpu : BATCHES.light,
    };
  });
}
