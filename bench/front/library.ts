// Runs the pipeline that is given as JSON as a chain of the library's streams, and prints the summary.
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { type SinkStream, sinks, sources, stage, stages } from '../../src/index.js';
import codes from './codes.js';
import type { Component } from './measure.js';

function streamOf(factories: object, component: Component): Duplex {
  const [name, options] = Object.entries(component)[0]!;
  const factory = (factories as Record<string, (options: object, settings: object) => Duplex>)[name];
  return factory?.(options, { device: 'cpu' }) ?? stage(codes);
}

const given: { source: Component; stages: Component[]; sink: Component } = JSON.parse(process.argv[2]!);
const sink = streamOf(sinks, given.sink);
await pipeline([streamOf(sources, given.source), ...given.stages.map((each) => streamOf(stages, each)), sink]);
console.log(JSON.stringify((sink as unknown as SinkStream).summary));
