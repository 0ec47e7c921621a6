import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import type { Expected } from '../models/parity.js';
import { repoPath, tempFolder } from './files.js';
import { writeFiles } from './output.js';
import { seeded } from './random.js';

/** What test/fixtures/snac/reference.py wrote. */
export const SNAC: {
  config: object;
  recipe: [name: string, shape: number[], low: number, high: number][];
  clips: Expected[];
} = JSON.parse(gunzipSync(readFileSync(repoPath('test/fixtures/snac/expected.json.gz'))).toString());

/** A new folder with a checkpoint of snac_24khz's full shape and seeded weights. */
export function seededSnac(changes: object = {}, rename = (name: string) => name): string {
  let end = 0;
  const header: Record<string, object> = {};
  const tensors = SNAC.recipe.map(([name, shape, low, high], index) => {
    const random = seeded(index);
    const values = new Float32Array(shape.reduce((product, side) => product * side));
    for (let i = 0; i < values.length; i++) values[i] = low + (high - low) * random();
    header[rename(name)] = { dtype: 'F32', shape, data_offsets: [end, end + values.byteLength] };
    end += values.byteLength;
    return new Uint8Array(values.buffer);
  });
  const json = Buffer.from(JSON.stringify(header));
  const length = new Uint8Array(BigUint64Array.of(BigInt(json.length)).buffer);
  return writeFiles(tempFolder(), [
    ['config.json', JSON.stringify({ ...SNAC.config, ...changes })],
    ['model.safetensors', Buffer.concat([length, json, ...tensors])],
  ]);
}
