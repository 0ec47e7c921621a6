// Snake, x + sin²(αx) / α, in WebAssembly SIMD, with the depthwise convolution that lies between two of them. ONNX
// Runtime's CPU provider takes five passes over the data for one Snake, and its sine alone is slower than all of this.
import { instantiateWat, type WasmMemory } from '../../core/wat.js';
import type { Kernel } from '../graph/kernels.js';

export const LANES = 4;
export const TAPS = 7;

/** sin(πr) / r for |r| ≤ 1/2 as a polynomial in r², highest first. Its relative error is under 1e-8. */
const SINE = [0.07765591224733671, -0.5982904112689449, 2.5500773865265396, -5.16771007666818, 3.141592640077202];

// Memory: the coefficients, each in all lanes; then a record of vectors per four channels; then the rows.
const RECORDS = SINE.length * 16;
const RECORD = { turns: 0, gain: 1, bias: 2, taps: 3, size: 3 + TAPS };

const field = (index: number) => `(v128.load offset=${index * 16} (local.get $record))`;
const product = (a: string, b: string) => `(f32x4.mul ${a} ${b})`;
const sum = (a: string, b: string) => `(f32x4.add ${a} ${b})`;
const get = (name: string) => `(local.get $${name})`;

/** A function that replaces each vector from `at` to `end` with the Snake of `value`. */
const loop = (name: string, value: string) => `
  (func (export "${name}") (param $at i32) (param $end i32) (param $first i32) (param $last i32) (param $reach i32)
    (local $record i32) (local $x v128) (local $r v128) (local $u v128)
    ${SINE.map((_, i) => `(local $c${i} v128)`).join(' ')}
    ${SINE.map((_, i) => `(local.set $c${i} (v128.load (i32.const ${i * 16})))`).join(' ')}
    (loop $rows
      (local.set $record ${get('first')})
      (loop $channels
        (local.set $x ${value})
        ;; sin² has the period π, so αx / π less the nearest integer will do.
        (local.set $r ${product(get('x'), field(RECORD.turns))})
        (local.set $r (f32x4.sub ${get('r')} (f32x4.nearest ${get('r')})))
        (local.set $u ${product(get('r'), get('r'))})
        (local.set $r ${product(
          get('r'),
          SINE.map((_, i) => get(`c${i}`)).reduce((high, low) => sum(product(high, get('u')), low)),
        )})
        (v128.store ${get('at')} ${sum(get('x'), product(product(get('r'), get('r')), field(RECORD.gain)))})
        (local.set $at (i32.add ${get('at')} (i32.const 16)))
        (local.set $record (i32.add ${get('record')} (i32.const ${RECORD.size * 16})))
        (br_if $channels (i32.lt_u ${get('record')} ${get('last')})))
      (br_if $rows (i32.lt_u ${get('at')} ${get('end')}))))`;

/** Reads only at and after `at`, so its result can take the place of its first tap. */
const filter = Array.from({ length: TAPS }, (_, tap) =>
  product(field(RECORD.taps + tap), `(v128.load (i32.add ${get('at')} (i32.mul ${get('reach')} (i32.const ${tap}))))`),
).reduce(sum, field(RECORD.bias));

const SOURCE = `(module (memory (export "memory") 1) ${loop('snake', `(v128.load ${get('at')})`)} ${loop('filter', filter)})`;

type Loop = (at: number, end: number, first: number, last: number, reach: number) => void;
interface Exports {
  memory: WasmMemory;
  snake: Loop;
  filter: Loop;
}

let loaded: Promise<Exports> | undefined;

/** The records of a Snake and, if it has one, of the convolution before it. */
function records(alpha: Float32Array, weight?: Float32Array, bias?: Float32Array): number[] {
  return Array.from({ length: alpha.length * RECORD.size }, (_, i) => {
    const channel = Math.floor(i / LANES / RECORD.size) * LANES + (i % LANES);
    const index = Math.floor(i / LANES) % RECORD.size;
    if (index === RECORD.turns) return alpha[channel]! / Math.PI;
    if (index === RECORD.gain) return snakeGain(alpha[channel]!);
    return (index === RECORD.bias ? bias?.[channel] : weight?.[channel * TAPS + index - RECORD.taps]) ?? 0;
  });
}

export const snakeGain = (alpha: number): number => 1 / (alpha + 1e-9);

/**
 * Takes rows and a mask, and gives their Snake with the masked rows zeroed. Given more constants, it goes on with a
 * centred depthwise convolution and a second Snake.
 */
export const snakeKernel: Kernel = async ([alpha, weight, bias, second], { dilation = 0 }) => {
  loaded ??= instantiateWat<Exports>(SOURCE);
  const { memory, snake, filter } = await loaded;
  const channels = alpha!.length;
  const table = Float32Array.from([
    ...SINE.flatMap((coefficient) => new Array<number>(LANES).fill(coefficient)),
    ...records(alpha!),
    ...(second ? records(second, weight, bias) : []),
  ]);
  const middle = RECORDS + channels * RECORD.size * 4;
  const reach = Number(dilation) * channels;
  const margin = (reach * (TAPS - 1)) / 2;

  return ([x, mask]) => {
    const start = table.length + margin;
    const end = start + x!.length;
    const missing = (end + margin) * 4 - memory.buffer.byteLength;
    if (missing > 0) memory.grow(Math.ceil(missing / 2 ** 16));
    const heap = new Float32Array(memory.buffer);
    heap.set(table);
    heap.fill(0, table.length, start).fill(0, end, end + margin);
    heap.set(x!, start);
    // The Snake of zero is zero.
    for (let row = mask!.indexOf(0); row >= 0; row = mask!.indexOf(0, row + 1)) {
      heap.fill(0, start + row * channels, start + (row + 1) * channels);
    }
    snake(start * 4, end * 4, RECORDS, middle, 0);
    if (second) filter(table.byteLength, (end - margin) * 4, middle, table.byteLength, reach * 4);
    return heap.subarray(table.length, end - margin);
  };
};
