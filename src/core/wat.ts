// SIMD kernels are kept as WebAssembly text, and assembled when they are first used.
import { createRequire } from 'node:module';
import type Wabt from 'wabt';

export interface WasmMemory {
  buffer: ArrayBuffer;
  grow(pages: number): void;
}

// TypeScript has its type only among the browser's.
declare const WebAssembly: { instantiate(bytes: Uint8Array): Promise<{ instance: { exports: unknown } }> };

let assembler: ReturnType<typeof Wabt> | undefined;

/** The exports of a new instance of a module. */
export async function instantiateWat<Exports>(source: string): Promise<Exports> {
  // An import would first scan its megabyte of CommonJS for exports.
  assembler ??= (createRequire(import.meta.url)('wabt') as typeof Wabt)();
  const wabt = await assembler;
  const { instance } = await WebAssembly.instantiate(wabt.parseWat('kernel', source).toBinary({}).buffer);
  return instance.exports as Exports;
}
