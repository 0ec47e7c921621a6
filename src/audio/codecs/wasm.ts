import { messageOf, Rejection } from '../../core/errors.js';
import { undecodable } from './bytes.js';

/** What each of the wasm-audio-decoders packages holds besides its codec's own C functions. The heap never grows. */
export interface Memory {
  HEAP: ArrayBuffer;
  malloc(bytes: number): number;
}

/** The packages' own classes. `_common` is not public, so package.json pins their versions. */
interface Wrapper {
  ready: Promise<unknown>;
}

const PAGE_BYTES = 2 ** 16;

export function allocate(wasm: Memory, bytes: number): number {
  const pointer = wasm.malloc(bytes);
  if (pointer === 0) throw undecodable('the stream needs more memory than the decoder has');
  return pointer;
}

/** A large block lands behind all that is in use, and the allocator's own end marker within a page of it. */
const endOfUse = (wasm: Memory) => allocate(wasm, 2 * PAGE_BYTES) + 3 * PAGE_BYTES;

/**
 * Lends out a C library compiled to WebAssembly, one clip at a time.
 *
 * The packages' JavaScript makes a new instance per file, copies each sample three times, prints errors and can loop
 * forever on one, so we call their C functions. Between clips the heap is put back as it was at the start, which is far
 * cheaper than a new instance and just as clean: nothing needs freeing, and nothing can leak or carry over.
 */
export function wasmCodec<Exports extends Memory>(name: string, create: () => Wrapper) {
  const instantiate = async () => {
    const wrapper = create();
    await wrapper.ready;
    const { wasm } = (wrapper as Wrapper & { _common: { wasm: Exports } })._common;
    const heap = new Uint8Array(wasm.HEAP);
    return { wasm, heap, pristine: heap.slice(0, endOfUse(wasm)) };
  };
  let idle: Awaited<ReturnType<typeof instantiate>> | undefined;

  return async <Result>(use: (wasm: Exports) => Result): Promise<Result> => {
    const instance = idle ?? (await instantiate());
    // An instance that failed is not put back, since a trap leaves its stack pointer wrong.
    idle = undefined;
    const { wasm, heap, pristine } = instance;
    // mpg123 prints some notes even when told to be quiet. `use` is synchronous, so no one else's output is lost.
    const print = console.error;
    console.error = () => {};
    try {
      const result = use(wasm);
      heap.fill(0, pristine.length, endOfUse(wasm)).set(pristine);
      idle = instance;
      return result;
    } catch (error) {
      throw error instanceof Rejection ? error : undecodable(`the ${name} decoder failed: ${messageOf(error)}`);
    } finally {
      console.error = print;
    }
  };
}
