import { join } from 'node:path';
import { distance } from 'fastest-levenshtein';
import { cachePath, tokensIn } from '../../test/support/clip-outputs.js';
import { filesIn } from '../../test/support/output.js';
import type { Job } from '../bench.js';
import { ceiling } from '../ceiling.js';
import { comparison } from '../table.js';
import { modelFolder, unpackedCorpus } from '../unpacked.js';

/** 90.6 million weights, nearly all used 25 times a second. */
const GIGAFLOPS = 4.5;

/** By edit distance, since one other code can change how repeats collapse. */
function agreement(output: string, theirs: Record<string, number[]>): string {
  const ours = tokensIn(filesIn(output));
  const spelled = (codes: number[] = []) => String.fromCharCode(...codes);
  let [edits, total] = [0, 0];
  for (const [path, codes] of Object.entries(theirs)) {
    edits += distance(spelled(ours[cachePath(path)]), spelled(codes));
    total += codes.length;
  }
  return `${total - edits} of ${total} codes`;
}

export default (async (bench) => {
  const input = join(await unpackedCorpus(bench, 10), 'index.csv');
  const [model, label] = await modelFolder(bench, 'emova');
  const ours = await bench.wavemill('emova', { input, model });
  const peers = await bench.peers<number[]>('bench/token_cache.py', [input, `--model=${model}`]);
  const table = comparison(ours, peers, (theirs) => agreement(ours.output, theirs));
  return `${label}, ${table}${bench.flags.device === 'cpu' ? `\n\n${await ceiling(ours, GIGAFLOPS)}` : ''}`;
}) satisfies Job;
