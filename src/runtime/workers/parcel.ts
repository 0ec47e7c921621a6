// Audio that only crosses the main thread, from one worker to another, waits inside a message port. As a buffer it
// would count towards that thread's heap, and set off a full garbage collection every 50 MB.
import { MessageChannel, type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import type { Clip } from '../../core/clip.js';
import { sampleBuffers } from '../row.js';

type Wrapped = Clip & { parcel?: MessagePort };

const parcelsOf = (clips: Wrapped[]): MessagePort[] => clips.flatMap(({ parcel }) => parcel ?? []);

/** What moves, rather than being copied, when clips change threads. */
export const transferables = (clips: Clip[]): (ArrayBuffer | MessagePort)[] => [
  ...sampleBuffers(clips),
  ...parcelsOf(clips),
];

export function wrapAudio(clips: Wrapped[]): void {
  const decoded = clips.filter(({ audio }) => audio);
  // A buffer that clips share cannot go into one's parcel.
  if (sampleBuffers(decoded).length < decoded.length) return;
  for (const clip of decoded) {
    const { port1, port2 } = new MessageChannel();
    port1.postMessage(clip.audio, sampleBuffers([clip]));
    port1.close();
    clip.audio = undefined;
    clip.parcel = port2;
  }
}

export function unwrapAudio(clips: Wrapped[]): void {
  for (const clip of clips) {
    if (!clip.parcel) continue;
    clip.audio = receiveMessageOnPort(clip.parcel)!.message;
    clip.parcel.close();
    delete clip.parcel;
  }
}

/** The parcels that the main thread holds. No garbage collector frees a port, so they are closed when a run stops. */
export class Parcels {
  private readonly held = new Set<MessagePort>();

  constructor(signal: AbortSignal) {
    signal.addEventListener('abort', () => {
      for (const parcel of this.held) parcel.close();
    });
  }

  /** Notes a trip to a worker. */
  exchange(sent: Clip[], received: Clip[]): void {
    for (const parcel of parcelsOf(sent)) this.held.delete(parcel);
    for (const parcel of parcelsOf(received)) this.held.add(parcel);
  }
}
