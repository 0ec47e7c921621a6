import type { Clip, Json } from '../core/clip.js';
import type { Drop } from '../core/reasons.js';

export interface StageDrop extends Drop {
  /** The label of the stage that dropped the row; `source` and `sink` count as stages. */
  stage: string;
}

/**
 * A row on its way from source to sink. A dropped row travels on without its clip, so that the sink sees every row of
 * a shard in order and can vouch for a whole range of them.
 */
export interface Row {
  /** The shard's index in the source. */
  shard: number;
  id: string;
  cursor: Json;
  offset: number;
  /** Where its audio is, if that is a file of its own. */
  path?: string;
  clip?: Clip;
  /** Whether nothing but the clip has its samples' buffer, so that the sink may free it. */
  ownsAudio?: boolean;
  drop?: StageDrop;
}

/** Follows the last row of a shard that was read whole. */
export interface ShardEnd {
  shard: number;
  end: true;
  clip?: undefined;
}

export type Item = Row | ShardEnd;

export function dropRow(row: Row, drop: StageDrop): void {
  row.clip = undefined;
  row.drop = drop;
}

/** The buffers to transfer when clips change threads. Encoded bytes are small and are copied, so they can be retried. */
export function sampleBuffers(clips: Clip[]): ArrayBuffer[] {
  return [...new Set(clips.flatMap(({ audio }) => (audio ? [audio.samples.buffer as ArrayBuffer] : [])))];
}
