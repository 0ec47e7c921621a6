import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { Graph } from '../../src/models/graph/graph.js';
import { encodeModel } from '../../src/models/graph/onnx.js';
import { repoPath, tempFolder } from '../support/files.js';
import { writeFiles } from '../support/output.js';

export const RECORDINGS = repoPath('test/fixtures/tacotron2/recordings');
/** What reference.py makes of them. */
export const DATASET = repoPath('test/fixtures/tacotron2/dataset');

const WIDTH = 16;
const SHAPES = { wespeaker: ['batch', 'frames', 80], deepspeaker: ['batch', 160, 64, 1] };

/** A folder with a small model that has a real one's interface: the mean over time of one rectified layer. */
export function speakerModel(frontEnd: keyof typeof SHAPES = 'wespeaker', file = 'speaker.onnx'): string {
  const bands = SHAPES[frontEnd][2] as number;
  const graph = new Graph();
  const features = graph.reshape(graph.input('float32', SHAPES[frontEnd]), [1, -1, bands]);
  // Columns, since larger constants would go to files of their own.
  const columns = Array.from({ length: WIDTH }, (_, column) => {
    const weights = Float32Array.from({ length: bands }, (_, band) => Math.sin((band * WIDTH + column) ** 2) / 8);
    return graph.op('MatMul', [features, graph.constant(weights, [bands, 1])]);
  });
  const layer = graph.op('Relu', [graph.op('Concat', columns, { axis: 2 })]);
  graph.output(graph.op('ReduceMean', [layer, graph.integers([1])], { keepdims: 0 }));
  return writeFiles(tempFolder(), [[file, encodeModel(graph.model).bytes]]);
}

export interface Changes {
  vars: Record<string, unknown>;
  source?: object;
  sink?: object;
  alternatives?: string[];
}

/** The shipped pipeline. Without the var `model`, it leaves out the embedding. */
export function shipped({ vars, source, sink, alternatives = [] }: Changes) {
  const pipeline = parse(readFileSync(repoPath('pipelines/tacotron2.yaml'), 'utf8'));
  Object.assign(pipeline.vars, vars);
  Object.assign(pipeline.stages[0].symbols, { alternatives });
  Object.assign(pipeline.sink.tacotron2, sink, vars.model ? {} : { embeds: 'zeros' });
  if (!vars.model) pipeline.stages.pop();
  return { ...pipeline, source: source ?? pipeline.source, rejects: { maxRate: 1 }, runtime: { workers: 1 } };
}

export function assertClose(actual: ArrayLike<number>, expected: ArrayLike<number>, tolerance: number): void {
  assert.equal(actual.length, expected.length);
  for (let i = 0; i < actual.length; i++) {
    if (!(Math.abs(actual[i]! - expected[i]!) <= tolerance)) assert.fail(`[${i}] is ${actual[i]}, not ${expected[i]}`);
  }
}
