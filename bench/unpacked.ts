// What the EMOVA and IndexTTS2 jobs share.
import { tempFolder } from '../test/support/files.js';
import { python } from '../test/support/python.js';
import type { Bench } from './bench.js';

/** A folder of the corpus's clips, with `index.csv` and `manifest.jsonl`. */
export async function unpackedCorpus(bench: Bench, usualMinutes: number): Promise<string> {
  const folder = tempFolder();
  await python('bench/manifests.py', [(await bench.corpus(usualMinutes)).path, folder]);
  return folder;
}

/** The folder that `--model` names, or a new one with seeded weights of the published sizes. */
export async function modelFolder(bench: Bench, job: 'emova' | 'indextts2'): Promise<[folder: string, label: string]> {
  const { model } = bench.flags;
  if (model) return [model, model];
  const folder = tempFolder();
  await python('bench/seed.py', [job, folder]);
  return [folder, 'Seeded random weights at full size'];
}
