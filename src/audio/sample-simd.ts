// Passes over all of a clip's samples, in WebAssembly SIMD. They take it in pieces that stay in the processor's cache.
import { instantiateWat, type WasmMemory } from '../core/wat.js';

const PIECE = 4096;
/** The floats lie at 0, and the 16-bit integers here. */
const INTEGERS = 4 * PIECE;

/** Runs `body` with `$at` on each vector of the first `$count` floats. */
const eachVector = (body: string) => `(loop ${body}
  (local.set $at (i32.add (local.get $at) (i32.const 16)))
  (br_if 0 (i32.lt_u (local.get $at) (i32.shl (local.get $count) (i32.const 2)))))`;
const VECTOR = '(v128.load (local.get $at))';
const store = (value: string) => `(v128.store (local.get $at) ${value})`;
const splat = (name: string) => `(f32x4.splat (local.get $${name}))`;
const WIDENED = `(f32x4.convert_i32x4_s (v128.load16x4_s offset=${INTEGERS} (i32.shr_u (local.get $at) (i32.const 1))))`;

const SOURCE = `(module (memory (export "memory") 1)
  (func (export "widen") (param $count i32) (param $unit f32) (local $at i32)
    ${eachVector(store(`(f32x4.mul ${WIDENED} ${splat('unit')})`))})
  (func (export "scale") (param $count i32) (param $from f32) (param $to f32) (local $at i32)
    ${eachVector(store(`(f32x4.mul (f32x4.div ${VECTOR} ${splat('from')}) ${splat('to')})`))})
  (func (export "peaks") (param $count i32) (local $at i32) (local $most v128)
    ${eachVector(`(local.set $most (f32x4.pmax (local.get $most) (f32x4.abs ${VECTOR})))`)}
    (v128.store (i32.const 0) (local.get $most))))`;

interface Exports {
  memory: WasmMemory;
  widen(count: number, unit: number): void;
  scale(count: number, from: number, to: number): void;
  /** Leaves each lane's largest magnitude in the first vector. */
  peaks(count: number): void;
}

async function load() {
  const { memory, widen, scale, peaks } = await instantiateWat<Exports>(SOURCE);
  const floats = new Float32Array(memory.buffer, 0, PIECE);
  const integers = new Uint8Array(memory.buffer, INTEGERS, 2 * PIECE);
  return {
    /** Fills `samples` from little-endian 16-bit PCM. */
    fromPcm16(bytes: Uint8Array, samples: Float32Array): void {
      for (let at = 0; at < samples.length; at += PIECE) {
        const count = Math.min(PIECE, samples.length - at);
        integers.set(bytes.subarray(2 * at, 2 * (at + count)));
        widen(count, 2 ** -15);
        samples.set(floats.subarray(0, count), at);
      }
    },

    /** The largest magnitude. */
    peakOf(samples: Float32Array): number {
      let peak = 0;
      for (let at = 0; at < samples.length; at += PIECE) {
        const piece = samples.subarray(at, at + PIECE);
        floats.set(piece);
        floats.fill(0, piece.length);
        peaks(piece.length);
        peak = Math.max(peak, floats[0]!, floats[1]!, floats[2]!, floats[3]!);
      }
      return peak;
    },

    /** Turns the magnitude `from` into `to`, in place, with numpy's float32 roundings of `samples / from * to`. */
    rescale(samples: Float32Array, from: number, to: number): void {
      for (let at = 0; at < samples.length; at += PIECE) {
        const piece = samples.subarray(at, at + PIECE);
        floats.set(piece);
        scale(piece.length, from, to);
        piece.set(floats.subarray(0, piece.length));
      }
    },
  };
}

let loaded: ReturnType<typeof load> | undefined;

export const sampleKernels = (): ReturnType<typeof load> => (loaded ??= load());
