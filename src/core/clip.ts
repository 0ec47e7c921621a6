export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** A `bool` column's lists hold 0 and 1 in a `Uint8Array`. */
export type NumberArray = Uint8Array | Int8Array | Int16Array | Int32Array | Float32Array | Float64Array;

/** Rows of equal width in one buffer. */
export interface Matrix {
  data: NumberArray;
  width: number;
}

/** A cell that a stage adds: a scalar (rank 0), a list (rank 1), or rows of any or equal length (rank 2). */
export type Value = string | number | bigint | boolean | null | NumberArray | NumberArray[] | Matrix;

/** Mono audio. */
export interface Audio {
  samples: Float32Array;
  rate: number;
}

/** Metadata that a source may add: where a clip stands among its speaker's, and how many those are. */
export const PLACE_FIELDS = ['speaker_index', 'speaker_total'];

/** One utterance. Plain data, because it crosses threads. */
export interface Clip {
  id: string;
  /** The name of the input file that it came from. */
  shard: string;
  /** The audio file's bytes, until `decode` replaces them with `audio`. */
  encoded?: Uint8Array;
  audio?: Audio;
  /** The sink reads the audio of some clips, but not of this one. */
  audioUnwanted?: boolean;
  /** Where the audio is a file of its own: its absolute path, or its URL without secrets. */
  path?: string;
  text: string | null;
  speaker: string | null;
  /** Seconds: what the metadata claims until the clip is decoded, then the true length. */
  duration: number | null;
  /** The dataset split that it goes to; `train` unless a stage says otherwise. */
  split?: string;
  /** The source's metadata fields, under the source's own names. */
  meta: Record<string, unknown>;
  /** What stages have added, by column name. */
  columns: Record<string, Value>;
}
