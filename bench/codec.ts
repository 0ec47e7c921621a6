import { pipelineFile } from '../test/support/cli.js';
import { filesIn, rowsOf } from '../test/support/output.js';
import type { Bench, Run } from './bench.js';
import { comparison, sameFrames } from './table.js';

type Codec = 'mimi' | 'snac';

/** Streams the corpus over HTTP into a dataset of codes. */
export async function encodeCorpus(bench: Bench, codec: Codec, model: string): Promise<Run> {
  const pipeline = pipelineFile({
    vars: { output: null },
    source: { shards: { files: (await bench.corpus()).url } },
    stages: [
      { filter: { dropBlankText: true } },
      { decode: {} },
      { resample: { rate: 24_000 } },
      { [codec]: { model } },
    ],
    sink: { dataset: { to: '${output}' } },
  });
  return bench.wavemill(pipeline, {});
}

export async function compareCodec(bench: Bench, codec: Codec, model: string): Promise<string> {
  const ours = await encodeCorpus(bench, codec, model);
  const { path } = await bench.corpus();
  const peers = await bench.peers<number[][]>('bench/codec.py', [path, `--codec=${codec}`, `--model=${model}`]);
  const codes = Object.fromEntries(rowsOf(filesIn(ours.output)).map((row) => [row.id, row.codes]));
  return comparison(ours, peers, (theirs) => sameFrames(codes, theirs));
}
