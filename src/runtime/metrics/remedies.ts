// Each kind of station, and what would relieve it.

import { counted } from '../../core/format.js';
import type { Reading } from '../read.js';
import { describePlace, type Segment } from '../workers/segments.js';
import type { Remedy, StationSpec } from './station.js';

const SPLIT = 'split the job with --shard';
const MAIN_THREAD: Remedy = { setting: '--shard', advice: `The main thread is full: ${SPLIT}` };

export function sourceStation({ shards, readers, limit }: Pick<Reading, 'shards' | 'readers' | 'limit'>): StationSpec {
  const open = Math.min(readers, shards.length);
  return {
    stages: ['source'],
    place: counted(open, 'reader'),
    workers: 1,
    remedy(_, { throttled, mainThreadFull }) {
      if (throttled) {
        const advice = 'The server is throttling: run fewer tasks, lower runtime.readers or, on the Hub, set HF_TOKEN';
        return { setting: 'runtime.readers', advice };
      }
      if (mainThreadFull) return MAIN_THREAD;
      if (open === shards.length) return { advice: 'Every shard is being read: use faster storage, or more shards' };
      if (limit < Infinity) return { setting: '--limit', advice: 'Only with --limit are shards read one at a time' };
      return { setting: 'runtime.readers', advice: `Raise runtime.readers above ${readers}` };
    },
  };
}

export function segmentStation(segment: Segment): StationSpec {
  const { steps, devices, mostWorkers } = segment;
  return {
    stages: steps.map(({ label }) => label),
    place: describePlace(segment),
    workers: Math.max(1, devices.length),
    remedy(stage) {
      if (devices.length === 0) return { setting: '--shard', advice: `It runs on the main thread: ${SPLIT}` };
      if (devices[0]!.provider !== 'cpu') {
        return { setting: '--device', advice: `The GPUs are fed: add more with --device, or ${SPLIT}` };
      }
      const encodes = segment.encoders.includes(stage);
      if (devices.length < mostWorkers) {
        const advice = `Raise runtime.workers from ${devices.length} to as many as ${mostWorkers}`;
        return { setting: 'runtime.workers', advice: encodes ? `${advice}, or use a GPU with --device` : advice };
      }
      return encodes
        ? { setting: '--device', advice: `Use a GPU with --device, or ${SPLIT}` }
        : { setting: '--shard', advice: `Give the job more CPUs or memory, or ${SPLIT}` };
    },
  };
}

/** Who takes the rows: a sink of tables or of files for each clip, or a program that iterates over them. */
export type Consumer = 'tables' | 'files' | 'program';

export const sinkStation = (consumer: Consumer): StationSpec => ({
  stages: ['sink'],
  place: '',
  workers: 1,
  remedy(_, { throttled, mainThreadFull }) {
    if (consumer === 'program') return { advice: 'The clips come faster than the program takes them' };
    if (mainThreadFull) return MAIN_THREAD;
    if (consumer === 'files')
      return { setting: 'path', advice: "Set the sink's path to storage that is quicker with small files" };
    return {
      setting: 'partMegabytes',
      advice: throttled
        ? "The server is throttling: run fewer tasks, or raise the sink's partMegabytes"
        : "Write to faster storage, or raise the sink's partMegabytes",
    };
  },
});
