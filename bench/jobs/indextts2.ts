import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodeNpy } from '../../src/formats/npy.js';
import { repoPath } from '../../test/support/files.js';
import type { Job } from '../bench.js';
import { ceiling } from '../ceiling.js';
import { comparison, sameFrames } from '../table.js';
import { modelFolder, unpackedCorpus } from '../unpacked.js';

const FEATURES = 'facebook/w2v-bert-2.0';
const TOKENIZER = repoPath('test/fixtures/text/bpe.model');
/** 411 million weights in w2v-BERT and 22 in the codec, 50 times a second; 311 in the prompt encoders, 25 times. */
const GIGAFLOPS = 58.9;

const valuesAt = (path: string) => Array.from(decodeNpy(readFileSync(path), path).data as Float32Array);
const largest = (values: number[]) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);

function agreement(output: string, stems: Record<string, string>): string {
  const ours = (id: string, name: string) => valuesAt(join(output, name, `${id}.npy`));
  const theirs = (id: string, name: string) => valuesAt(`${stems[id]}.${name}.npy`);
  const ids = Object.keys(stems);
  const codes = (side: typeof ours) => Object.fromEntries(ids.map((id) => [id, [side(id, 'codes')]]));
  const errors = ids.flatMap((id) =>
    ['condition', 'emo_vec'].map((name) => {
      const [actual, expected] = [ours(id, name), theirs(id, name)];
      return largest(expected.map((value, i) => value - actual[i]!)) / largest(expected);
    }),
  );
  return `${sameFrames(codes(ours), codes(theirs))}; floats within ${largest(errors).toExponential(1)}`;
}

export default (async (bench) => {
  if (!(await bench.has(FEATURES, ['config.json', 'model.safetensors']))) return `Not run: ${FEATURES} cannot be had`;
  const input = join(await unpackedCorpus(bench, 1), 'manifest.jsonl');
  const [model, label] = await modelFolder(bench, 'indextts2');
  const vars = { model, features: FEATURES, tokenizer: TOKENIZER };
  const ours = await bench.wavemill('indextts2', { ...vars, input, codec: model });
  const args = [input, ...Object.entries(vars).map(([name, value]) => `--${name}=${value}`)];
  const peers = await bench.peers<string>('bench/prompts.py', args, 'PyTorch', ['--tuned']);
  const table = comparison(ours, peers, (theirs) => agreement(ours.output, theirs));
  return `${label} after ${FEATURES}, ${table}${bench.flags.device === 'cpu' ? `\n\n${await ceiling(ours, GIGAFLOPS)}` : ''}`;
}) satisfies Job;
