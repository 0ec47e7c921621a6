import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { seeded } from './random.js';

/** Tensors of uniform values. The place of each in the list is its seed. */
export type Recipe = [name: string, shape: number[], low: number, high: number][];
export type Tensor = [name: string, shape: number[], values: Float32Array];

export const readGzippedJson = <T>(path: string): T => JSON.parse(gunzipSync(readFileSync(path)).toString());

export function seededTensors(recipe: Recipe, rename = (name: string) => name): Tensor[] {
  return recipe.map(([name, shape, low, high], index) => {
    const random = seeded(index);
    const values = new Float32Array(shape.reduce((product, side) => product * side));
    for (let i = 0; i < values.length; i++) values[i] = low + (high - low) * random();
    return [rename(name), shape, values];
  });
}

/** The bytes of a safetensors file. Its tensors begin `misalignment` bytes after a multiple of eight. */
export function safetensorsOf(tensors: Tensor[], misalignment = 0): Buffer {
  let end = 0;
  const header: Record<string, object> = {};
  for (const [name, shape, { byteLength }] of tensors) {
    header[name] = { dtype: 'F32', shape, data_offsets: [end, end + byteLength] };
    end += byteLength;
  }
  const text = JSON.stringify(header);
  const json = Buffer.from(text.padEnd(Math.ceil(text.length / 8) * 8 + misalignment));
  const length = new Uint8Array(BigUint64Array.of(BigInt(json.length)).buffer);
  return Buffer.concat([length, json, ...tensors.map(([, , values]) => new Uint8Array(values.buffer))]);
}
