const { port1: nowhere } = new MessageChannel();
nowhere.close();

/**
 * Frees arrays at once, by transferring their buffers to a closed port. Left to the garbage collector, every 64 MB of
 * them would set off a full collection.
 */
export function free(arrays: { buffer: ArrayBufferLike }[]): void {
  nowhere.postMessage(null, [...new Set(arrays.map((array) => array.buffer as ArrayBuffer))]);
}
