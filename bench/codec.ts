import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { pipelineFile } from '../test/support/cli.js';
import { tempFolder } from '../test/support/files.js';
import { filesIn, rowsOf } from '../test/support/output.js';
import { python } from '../test/support/python.js';
import type { Bench, PeerRun, Run } from './bench.js';
import { comparison, footprint, sameFrames } from './table.js';

type Codec = 'mimi' | 'snac';
type Codes = number[][];

const SCRIPT = 'bench/codec.py';
/** For batched PyTorch: about the audio of one of our own tiles on CUDA, and as many decoders as we give a GPU. */
const BATCH_SECONDS = 120;
const MOST_LOADERS = 16;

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
  // Otherwise it would be the only one to read the model from the disk, and not from the system's cache.
  await bench.wavemill(pipeline, {}, '--limit=1');
  return bench.wavemill(pipeline, {});
}

async function codecPeers(bench: Bench, codec: Codec, model: string): Promise<PeerRun<Codes>[]> {
  const { gpus, flags } = bench;
  const which = [`--codec=${codec}`, `--model=${model}`];
  const args = [(await bench.corpus()).path, ...which];
  const peers = await bench.peers<Codes>(SCRIPT, args);
  if (gpus.length === 0) {
    const graph = join(tempFolder(), 'plain.onnx');
    await python('bench/export.py', [graph, ...which]);
    peers.push(await bench.tunedPeer('Plain ONNX graph', SCRIPT, [...args, `--onnx=${graph}`]));
  }
  if (gpus.length > 0 || flags.batched) {
    const places = gpus.length > 0 ? gpus : ['cpu'];
    const loaders = Math.max(1, Math.min(MOST_LOADERS, Math.floor(availableParallelism() / places.length) - 1));
    const batching = [`--batch-seconds=${BATCH_SECONDS}`, `--loaders=${loaders}`];
    peers.push(await bench.peer('Batched PyTorch', SCRIPT, [...args, ...batching], places));
  }
  return peers;
}

export async function compareCodec(bench: Bench, codec: Codec, model: string): Promise<string> {
  const ours = await encodeCorpus(bench, codec, model);
  const peers = await codecPeers(bench, codec, model);
  const codes = Object.fromEntries(rowsOf(filesIn(ours.output)).map((row) => [row.id, row.codes]));
  return `${comparison(ours, peers, (theirs) => sameFrames(codes, theirs))}\n\n${footprint(ours, codec)}`;
}
