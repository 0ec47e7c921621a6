import type { Expected } from '../models/parity.js';
import { repoPath, tempFolder } from './files.js';
import { writeFiles } from './output.js';
import { type Recipe, readGzippedJson, safetensorsOf, seededTensors } from './weights.js';

/** Every `stride`th value, counted from the last. */
export interface Sample {
  length: number;
  stride: number;
  values: number[];
}

/** Clips that are too short for conditioning lack its columns. */
export type IndexTtsClip = Expected & { valid: number; semantic: Sample; condition?: Sample; emo_vec?: Sample };

/** What test/fixtures/indextts2/reference.py writes. */
export interface IndexTtsReference {
  config: object;
  recipes: Record<'w2vBert' | 'stats' | 'codec' | 'gpt', Recipe>;
  clips: IndexTtsClip[];
}

export const INDEXTTS2 = readGzippedJson<IndexTtsReference>(repoPath('test/fixtures/indextts2/expected.json.gz'));

/** The options of the three stages, for a new folder of narrow models with seeded weights. */
export function seededIndexTts2(changes: object = {}, rename?: (name: string) => string) {
  const file = (name: keyof typeof INDEXTTS2.recipes) => safetensorsOf(seededTensors(INDEXTTS2.recipes[name], rename));
  const model = writeFiles(tempFolder(), [
    ['config.json', JSON.stringify({ ...INDEXTTS2.config, ...changes })],
    ['model.safetensors', file('w2vBert')],
    ['stats.safetensors', file('stats')],
    ['semantic_codec/model.safetensors', file('codec')],
    ['gpt.safetensors', file('gpt')],
  ]);
  return {
    w2vBert: { model, stats: model, statsFile: 'stats.safetensors' },
    semanticCodes: { model },
    conditioning: { model, weights: 'gpt.safetensors' },
  };
}
