import { move, transferableSymbol, valueSymbol } from 'piscina';
import { decodeAudio } from '../../audio/decode.js';
import type { Audio } from '../../core/clip.js';
import { Rejection } from '../../core/errors.js';

export interface Task {
  bytes: Uint8Array;
  channel: number | undefined;
}

export type Reply = Audio | Pick<Rejection, 'reason' | 'message'>;

export default async function decode({ bytes, channel }: Task): Promise<unknown> {
  try {
    const audio = await decodeAudio(bytes, channel);
    return move({ [transferableSymbol]: [audio.samples.buffer], [valueSymbol]: audio } as never);
  } catch (error) {
    if (!(error instanceof Rejection)) throw error;
    return { reason: error.reason, message: error.message } satisfies Reply;
  }
}
