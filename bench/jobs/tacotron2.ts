// The shipped pipeline less its speaker model, whose time would hide that of everything else.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { decodeSample } from '../../src/formats/tacotron2.js';
import { pipelineFile } from '../../test/support/cli.js';
import { repoPath, tempFolder } from '../../test/support/files.js';
import { python } from '../../test/support/python.js';
import type { Job } from '../bench.js';
import { comparison } from '../table.js';

const melAt = (path: string) => decodeSample(readFileSync(path), path).mel.data;

function agreement(output: string, theirs: Record<string, string>): string {
  let [largest, beyond, total] = [0, 0, 0];
  for (const [stem, path] of Object.entries(theirs)) {
    const [actual, expected] = [melAt(join(output, `${stem}.npz`)), melAt(path)];
    if (actual.length !== expected.length) throw new Error(`${stem} has another frame count`);
    total += actual.length;
    for (let i = 0; i < actual.length; i++) {
      const difference = Math.abs(actual[i]! - expected[i]!);
      largest = Math.max(largest, difference);
      if (difference > 1e-3) beyond++;
    }
  }
  return `${total - beyond} of ${total} values within 1e-3; at most ${largest.toExponential(1)}`;
}

export default (async (bench) => {
  const { minutes = 300, speech } = bench.flags;
  const input = tempFolder();
  await python('bench/recordings.py', [input, `--minutes=${minutes}`, ...(speech ? [`--speech=${speech}`] : [])]);

  const pipeline = parse(readFileSync(repoPath('pipelines/tacotron2.yaml'), 'utf8'));
  pipeline.stages = pipeline.stages.filter((stage: object) => !('speakerEmbedding' in stage));
  pipeline.sink.tacotron2.embeds = 'zeros';
  const ours = await bench.wavemill(pipelineFile(pipeline), { input });
  const peers = await bench.peers<string>('bench/mel.py', [input], 'librosa and torch', ['--tuned']);
  return `Without speaker embeddings, ${comparison(ours, peers, (theirs) => agreement(ours.output, theirs))}`;
}) satisfies Job;
