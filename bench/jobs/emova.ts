import { join } from 'node:path';
import { cachePath, tokensIn } from '../../test/support/clip-outputs.js';
import { filesIn } from '../../test/support/output.js';
import type { Job } from '../bench.js';
import { ceiling } from '../ceiling.js';
import { comparison } from '../table.js';
import { modelFolder, unpackedCorpus } from '../unpacked.js';

/** 90.6 million weights, nearly all used 25 times a second. */
const GIGAFLOPS = 4.5;

function agreement(output: string, theirs: Record<string, number[]>): string {
  const ours = tokensIn(filesIn(output));
  const same = Object.entries(theirs).filter(([path, codes]) => ours[cachePath(path)]?.join() === codes.join());
  return `${same.length} of ${Object.keys(theirs).length} clips in every code`;
}

export default (async (bench) => {
  const input = join(await unpackedCorpus(bench, 10), 'index.csv');
  const [model, label] = await modelFolder(bench, 'emova');
  const ours = await bench.wavemill('emova', { input, model });
  const peers = await bench.peers<number[]>('bench/token_cache.py', [input, `--model=${model}`]);
  const table = comparison(ours, peers, (theirs) => agreement(ours.output, theirs));
  return `${label}, ${table}${bench.flags.device === 'cpu' ? `\n\n${await ceiling(ours, GIGAFLOPS)}` : ''}`;
}) satisfies Job;
