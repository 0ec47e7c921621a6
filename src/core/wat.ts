// SIMD kernels are kept as WebAssembly text, and assembled when they are first used.

export interface WasmMemory {
  buffer: ArrayBuffer;
  grow(pages: number): void;
}

// TypeScript has its type only among the browser's.
declare const WebAssembly: { instantiate(bytes: Uint8Array): Promise<{ instance: { exports: unknown } }> };

const loadAssembler = async () => (await import('wabt')).default();
let assembler: ReturnType<typeof loadAssembler> | undefined;

/** The exports of a new instance of a module. */
export async function instantiateWat<Exports>(source: string): Promise<Exports> {
  assembler ??= loadAssembler();
  const wabt = await assembler;
  const { instance } = await WebAssembly.instantiate(wabt.parseWat('kernel', source).toBinary({}).buffer);
  return instance.exports as Exports;
}
