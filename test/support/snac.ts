import type { Expected } from '../models/parity.js';
import { repoPath, tempFolder } from './files.js';
import { writeFiles } from './output.js';
import { type Recipe, readGzippedJson, safetensorsOf, seededTensors } from './weights.js';

/** What test/fixtures/snac/reference.py wrote. */
export const SNAC: {
  config: object;
  recipe: Recipe;
  clips: Expected[];
} = readGzippedJson(repoPath('test/fixtures/snac/expected.json.gz'));

/** A new folder with a checkpoint of snac_24khz's full shape and seeded weights. */
export function seededSnac(changes: object = {}, rename = (name: string) => name): string {
  return writeFiles(tempFolder(), [
    ['config.json', JSON.stringify({ ...SNAC.config, ...changes })],
    ['model.safetensors', safetensorsOf(seededTensors(SNAC.recipe, rename))],
  ]);
}
