// The files in a speaker's folder of a Soju06/Tacotron2 dataset.
import { parse, stringify } from 'yaml';
import { z } from 'zod';
import type { Matrix } from '../core/clip.js';
import { messageOf, RunError } from '../core/errors.js';
import { decodeNpy, type NpyData, packNpz, unpackNpz } from './npy.js';
import { decodeRows, encodeRows } from './npy-rows.js';

export const EMBEDS_FILE = 'embeds.npz';
export const CONFIG_FILE = 'data.yaml';

const configSchema = z.strictObject({
  filter_length: z.number(),
  hop_length: z.number(),
  mel_fmax: z.number(),
  mel_fmin: z.number(),
  sampling_rate: z.number(),
  /** In hops. */
  silence_audio_size: z.number(),
  /** Null if nothing was trimmed. */
  trim_top_db: z.number().nullable(),
  win_length: z.number(),
});

export type Tacotron2Config = z.infer<typeof configSchema>;

/** One clip. `tokens` has a row for each of its transcripts. */
export interface Sample {
  mel: Matrix;
  tokens: Int32Array[];
  texts: string[];
}

export interface Embeds {
  /** The mean of `count` clips' embeddings. */
  embed: Float32Array;
  count: number;
}

export const encodeConfig = (config: Tacotron2Config): string => stringify(config, { sortMapEntries: true });

export function decodeConfig(bytes: Uint8Array, name: string): Tacotron2Config {
  try {
    return configSchema.parse(parse(new TextDecoder().decode(bytes), { logLevel: 'error' }));
  } catch (error) {
    const why = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new RunError(`${name} is not a Tacotron2 audio config: ${why}`);
  }
}

export function encodeSample({ mel, tokens, texts }: Sample, compress: boolean): Uint8Array {
  const arrays = {
    mel: { data: mel.data, shape: [mel.data.length / mel.width, mel.width] },
    tokens: encodeRows(tokens.map((row) => BigInt64Array.from(row, BigInt))),
    texts: encodeRows(texts.map((text) => Buffer.from(text))),
  };
  return packNpz(arrays, compress);
}

export function encodeEmbeds({ embed, count }: Embeds): Uint8Array {
  return packNpz({
    count: { data: BigInt64Array.of(BigInt(count)), shape: [] },
    embed: { data: embed, shape: [1, embed.length] },
  });
}

function reader(bytes: Uint8Array, name: string) {
  const members = unpackNpz(bytes, name);
  return <T>(array: string, decode: (bytes: Uint8Array, name: string) => T): T => {
    if (!members.has(array)) throw new RunError(`${name} has no array \`${array}\``);
    return decode(members.get(array)!, `\`${array}\` in ${name}`);
  };
}

const numbers = (data: NpyData) => (data instanceof BigInt64Array ? Float64Array.from(data, Number) : data);
const floats = (data: NpyData) => (data instanceof Float32Array ? data : new Float32Array(numbers(data)));

export function decodeSample(bytes: Uint8Array, name: string): Sample {
  const read = reader(bytes, name);
  const { data, shape } = read('mel', decodeNpy);
  const tokens = read('tokens', decodeRows).map((row) => new Int32Array(numbers(row)));
  const texts = read('texts', decodeRows).map((row) => Buffer.from(new Uint8Array(numbers(row))).toString());
  if (shape.length !== 2 || data.length === 0)
    throw new RunError(`${name}: \`mel\` has the shape [${shape.join(', ')}]`);
  if (tokens.length === 0 || tokens.length !== texts.length) {
    throw new RunError(`${name} has ${tokens.length} rows of tokens for ${texts.length} texts`);
  }
  return { mel: { data: floats(data), width: shape[1]! }, tokens, texts };
}

export function decodeEmbeds(bytes: Uint8Array, name: string): Embeds {
  const read = reader(bytes, name);
  return { embed: floats(read('embed', decodeNpy).data), count: Number(read('count', decodeNpy).data[0]) };
}
