// The log-mel spectrogram in WebAssembly SIMD, for FFT sizes that are powers of two. Each vector holds the same double
// of two frames. As in fft.ts, pairs of real samples are taken as complex points, here of 32 bytes each.

/** Where things lie in memory, in bytes, and their sizes. Every number in a table is in both lanes. */
export interface MelMemory {
  /** A power of two from 16. */
  size: number;
  hop: number;
  bands: number;
  /** How many bins the bands reach. */
  bins: number;
  points: number;
  magnitudes: number;
  window: number;
  /** For each pass, three roots of unity per butterfly. */
  roots: number;
  /** Per bin: its root of unity, then where it and its mirror image lie among the points, as two i32 in 16 bytes. */
  untangling: number;
  /** Per band: where its first magnitude lies and where its weights end, as two i32 in 16 bytes; then the weights. */
  filters: number;
  samples: number;
  /** Float32, [frames][bands]. */
  output: number;
}

/** The lengths of the transforms that the radix-4 passes divide. A radix-2 pass follows if the last is 8. */
export const spansOf = (points: number): number[] => (points < 4 ? [] : [points, ...spansOf(points / 4)]);

type Complex = [re: string, im: string];

const get = (name: string) => `(local.get $${name})`;
const set = (name: string, value: string) => `(local.set $${name} ${value})`;
const int = (value: number) => `(i32.const ${value})`;
const advance = (name: string, by: number) => set(name, `(i32.add ${get(name)} ${int(by)})`);
const load = (name: string, offset = 0) => `(v128.load offset=${offset} ${get(name)})`;
const store = (name: string, offset: number, value: string) => `(v128.store offset=${offset} ${get(name)} ${value})`;
const operator = (name: string) => (a: string, b: string) => `(${name} ${a} ${b})`;
const [add, sub, mul] = [operator('f64x2.add'), operator('f64x2.sub'), operator('f64x2.mul')];
const [add4, sub4, mul4] = [operator('f32x4.add'), operator('f32x4.sub'), operator('f32x4.mul')];
const four = (value: number, type = 'f32x4') => `(v128.const ${type} ${value} ${value} ${value} ${value})`;
const lanes = (order: number[], a: string, b: string) =>
  `(i8x16.shuffle ${order.flatMap((lane) => [0, 1, 2, 3].map((byte) => 4 * lane + byte)).join(' ')} ${a} ${b})`;

/** Runs `body` at least once, with `name` going from `from` to below `to`. */
const each = (name: string, from: string, to: string, step: number, ...body: string[]) =>
  `${set(name, from)} (loop ${body.join(' ')} ${advance(name, step)} (br_if 0 (i32.lt_u ${get(name)} ${to})))`;

const held = (name: string): Complex => [get(`${name}r`), get(`${name}i`)];
const hold = (name: string, [re, im]: Complex) => set(`${name}r`, re) + set(`${name}i`, im);
const point = (name: string, offset = 0): Complex => [load(name, offset), load(name, offset + 16)];
const put = (offset: number, [re, im]: Complex) => store('at', offset, re) + store('at', offset + 16, im);
const plus = (a: Complex, b: Complex): Complex => [add(a[0], b[0]), add(a[1], b[1])];
const minus = (a: Complex, b: Complex): Complex => [sub(a[0], b[0]), sub(a[1], b[1])];
const times = (a: Complex, b: Complex): Complex => [
  sub(mul(a[0], b[0]), mul(a[1], b[1])),
  add(mul(a[0], b[1]), mul(a[1], b[0])),
];
const [A, B, C, D, E, F] = [held('a'), held('b'), held('c'), held('d'), held('e'), held('f')];

const LOCALS = [
  ...['at', 'block', 'table', 'end', 'other'].map((name) => `(local $${name} i32)`),
  ...[...'abcdef'].map((name) => `(local $${name}r v128) (local $${name}i v128)`),
].join(' ');

function windowing({ size, hop, points, window }: MelMemory): string {
  const twoSamples = (offset: number) => `(v128.load64_zero offset=${offset} ${get('from')})`;
  const tapered = (order: number[], offset: number) =>
    mul(`(f64x2.promote_low_f32x4 ${lanes(order, ...A)})`, load('at', window - points + offset));
  return each(
    'at',
    int(points),
    int(points + 16 * size),
    32,
    hold('a', [twoSamples(0), twoSamples(4 * hop)]),
    put(0, [tapered([0, 4, 1, 5], 0), tapered([1, 5, 0, 4], 16)]),
    advance('from', 8),
  );
}

/** Decimation in frequency, in place, which leaves the bins in digit-reversed order. */
function passes({ size, points, roots }: MelMemory): string {
  const end = int(points + 16 * size);
  const spans = spansOf(size / 2);
  const radix4 = spans.map((span, pass) => {
    const quarter = 8 * span;
    const turned = (k: number, value: Complex) =>
      span === 4
        ? put(k * quarter, value)
        : hold('a', value) + hold('b', point('table', 32 * (k - 1))) + put(k * quarter, times(A, B));
    const butterfly = [
      hold('a', point('at')) + hold('b', point('at', 2 * quarter)) + hold('c', plus(A, B)) + hold('d', minus(A, B)),
      hold('a', point('at', quarter)) +
        hold('b', point('at', 3 * quarter)) +
        hold('e', plus(A, B)) +
        hold('f', minus(A, B)),
      put(0, plus(C, E)),
      turned(2, minus(C, E)),
      turned(1, [add(D[0], F[1]), sub(D[1], F[0])]),
      turned(3, [sub(D[0], F[1]), add(D[1], F[0])]),
    ];
    const table = roots + spans.slice(0, pass).reduce((sum, earlier) => sum + 24 * earlier, 0);
    return each(
      'block',
      int(points),
      end,
      32 * span,
      set('table', int(table)),
      each('at', get('block'), `(i32.add ${get('block')} ${int(quarter)})`, 32, ...butterfly, advance('table', 96)),
    );
  });
  const radix2 = each(
    'at',
    int(points),
    end,
    64,
    hold('a', point('at')),
    hold('b', point('at', 32)),
    put(0, plus(A, B)),
    put(32, minus(A, B)),
  );
  return radix4.join(' ') + (spans.at(-1) === 8 ? radix2 : '');
}

/** Gives twice the magnitudes. */
const untangle = ({ bins, magnitudes, untangling }: MelMemory) =>
  set('table', int(untangling)) +
  each(
    'at',
    int(magnitudes),
    int(magnitudes + 16 * bins),
    16,
    set('other', `(i32.load offset=32 ${get('table')})`) + hold('a', point('other')),
    set('other', `(i32.load offset=36 ${get('table')})`) + hold('b', point('other')),
    hold('c', [add(A[1], B[1]), sub(B[0], A[0])]) + hold('d', point('table')),
    hold('e', plus([add(A[0], B[0]), sub(A[1], B[1])], times(C, D))),
    store('at', 0, `(f64x2.sqrt ${add(mul(E[0], E[0]), mul(E[1], E[1]))})`),
    advance('table', 48),
  );

const sumBands = ({ bands, filters }: MelMemory) =>
  set('table', int(filters)) +
  each(
    'block',
    get('to'),
    `(i32.add ${get('to')} ${int(4 * bands)})`,
    4,
    set('at', `(i32.load ${get('table')})`) + set('end', `(i32.load offset=4 ${get('table')})`) + set('ar', four(0)),
    each(
      'table',
      `(i32.add ${get('table')} ${int(16)})`,
      get('end'),
      16,
      set('ar', add(A[0], mul(load('table'), load('at')))),
      advance('at', 16),
    ),
    set('ar', `(f32x4.demote_f64x2_zero ${A[0]})`),
    `(v128.store32_lane 0 ${get('block')} ${A[0]}) (v128.store32_lane offset=${4 * bands} 1 ${get('block')} ${A[0]})`,
  );

/** With x = 2^n m and m near 1, ln x is n ln 2 + 2 atanh((m - 1) / (m + 1)). Five terms leave an error under 1e-9. */
function logarithms({ output }: MelMemory, floor: number): string {
  const series = [9, 7, 5, 3, 1].map((odd) => four(2 / odd)).reduce((high, low) => add4(mul4(high, C[0]), low));
  const ROOT_HALF_BITS = 0x3f3504f3;
  const sum = add4(mul4(`(f32x4.convert_i32x4_s ${A[1]})`, four(Math.LN2)), mul4(B[1], series));
  return each(
    'at',
    int(output),
    get('to'),
    16,
    hold('a', [load('at'), `(i32x4.shr_s (i32x4.sub ${A[0]} ${four(ROOT_HALF_BITS, 'i32x4')}) ${int(23)})`]),
    hold('b', [
      `(i32x4.sub ${A[0]} (i32x4.shl ${A[1]} ${int(23)}))`,
      `(f32x4.div ${sub4(B[0], four(1))} ${add4(B[0], four(1))})`,
    ]),
    set('cr', mul4(B[1], B[1])),
    store('at', 0, `(f32x4.pmax ${sum} ${four(Math.log(floor))})`),
  );
}

/** A module whose `run(frames)` turns `samples` into `output`. It rounds `frames` up to an even number. */
export function melSource(memory: MelMemory, floor: number, bytes: number): string {
  const { hop, bands, samples, output } = memory;
  const end = `(i32.add ${int(output)} (i32.mul ${get('frames')} ${int(4 * bands)}))`;
  const pair = `(call $pair ${get('block')} ${get('to')}) ${advance('block', 8 * hop)}`;
  return `(module (memory (export "memory") ${Math.ceil(bytes / 2 ** 16)})
    (func $pair (param $from i32) (param $to i32) ${LOCALS}
      ${windowing(memory)} ${passes(memory)} ${untangle(memory)} ${sumBands(memory)})
    (func (export "run") (param $frames i32) (local $to i32) ${LOCALS}
      ${set('block', int(samples))} ${each('to', int(output), end, 8 * bands, pair)} ${logarithms(memory, floor)}))`;
}
