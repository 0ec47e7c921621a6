import { setImmediate as nextTurn } from 'node:timers/promises';

const PIECE = 2 ** 20;

/**
 * Shows bytes to @huggingface/hub as a Blob. A real one would copy them, and have them hashed in one go on the main
 * thread. Only what the client calls is overridden.
 */
export class MemoryBlob extends Blob {
  constructor(readonly view: Uint8Array) {
    super([]);
    Object.defineProperty(this, 'size', { value: view.length });
  }

  override slice(start?: number, end?: number): MemoryBlob {
    return new MemoryBlob(this.view.subarray(start, end));
  }

  override async arrayBuffer(): Promise<ArrayBuffer> {
    return new Uint8Array(this.view).buffer;
  }

  override stream(): ReadableStream<Uint8Array> {
    let rest = this.view;
    return new ReadableStream({
      async pull(controller) {
        await nextTurn();
        if (rest.length === 0) return controller.close();
        controller.enqueue(rest.subarray(0, PIECE));
        rest = rest.subarray(PIECE);
      },
    });
  }
}
