// A mixed-radix Stockham FFT in doubles. Complex numbers are stored as pairs: real, imaginary.

/** One pass: `stride` interleaved transforms of `radix * count` points each become `radix` times as many. */
interface Pass {
  radix: number;
  count: number;
  stride: number;
}

function planPasses(size: number): Pass[] {
  const passes: Pass[] = [];
  for (let left = size; left > 1; ) {
    let radix = left % 4 === 0 ? 4 : 2;
    while (left % radix !== 0) radix++;
    passes.push({ radix, count: left / radix, stride: size / left });
    left /= radix;
  }
  return passes;
}

/** The first `count` powers of exp(-2πi / size). */
function roots(size: number, count: number): Float64Array {
  return Float64Array.from({ length: 2 * count }, (_, i) => {
    const angle = (-2 * Math.PI * (i >> 1)) / size;
    return i % 2 === 0 ? Math.cos(angle) : Math.sin(angle);
  });
}

function radix4({ count, stride }: Pass, root: Float64Array, x: Float64Array, y: Float64Array): void {
  const step = 2 * stride;
  const quarter = step * count;
  for (let at = 0; at < quarter; at += step) {
    const r1 = root[at]!;
    const i1 = root[at + 1]!;
    const r2 = root[2 * at]!;
    const i2 = root[2 * at + 1]!;
    const r3 = root[3 * at]!;
    const i3 = root[3 * at + 1]!;
    for (let a = at, out = 4 * at, end = at + step; a < end; a += 2, out += 2) {
      const b = a + quarter;
      const c = b + quarter;
      const d = c + quarter;
      const evenSumR = x[a]! + x[c]!;
      const evenSumI = x[a + 1]! + x[c + 1]!;
      const evenDiffR = x[a]! - x[c]!;
      const evenDiffI = x[a + 1]! - x[c + 1]!;
      const oddSumR = x[b]! + x[d]!;
      const oddSumI = x[b + 1]! + x[d + 1]!;
      const oddDiffR = x[b]! - x[d]!;
      const oddDiffI = x[b + 1]! - x[d + 1]!;
      y[out] = evenSumR + oddSumR;
      y[out + 1] = evenSumI + oddSumI;
      let re = evenDiffR + oddDiffI;
      let im = evenDiffI - oddDiffR;
      y[out + step] = re * r1 - im * i1;
      y[out + step + 1] = re * i1 + im * r1;
      re = evenSumR - oddSumR;
      im = evenSumI - oddSumI;
      y[out + 2 * step] = re * r2 - im * i2;
      y[out + 2 * step + 1] = re * i2 + im * r2;
      re = evenDiffR - oddDiffI;
      im = evenDiffI + oddDiffR;
      y[out + 3 * step] = re * r3 - im * i3;
      y[out + 3 * step + 1] = re * i3 + im * r3;
    }
  }
}

function radix2({ count, stride }: Pass, root: Float64Array, x: Float64Array, y: Float64Array): void {
  const step = 2 * stride;
  const half = step * count;
  for (let at = 0; at < half; at += step) {
    const r1 = root[at]!;
    const i1 = root[at + 1]!;
    for (let a = at, out = 2 * at, end = at + step; a < end; a += 2, out += 2) {
      const re = x[a]! - x[a + half]!;
      const im = x[a + 1]! - x[a + half + 1]!;
      y[out] = x[a]! + x[a + half]!;
      y[out + 1] = x[a + 1]! + x[a + half + 1]!;
      y[out + step] = re * r1 - im * i1;
      y[out + step + 1] = re * i1 + im * r1;
    }
  }
}

function anyRadix({ radix, count, stride }: Pass, root: Float64Array, x: Float64Array, y: Float64Array): void {
  const step = 2 * stride;
  const part = step * count;
  y.fill(0);
  for (let at = 0; at < part; at += step) {
    for (let k = 0; k < radix; k++) {
      for (let j = 0; j < radix; j++) {
        const turn = (k * (at + j * part)) % root.length;
        const re = root[turn]!;
        const im = root[turn + 1]!;
        for (let a = at + j * part, out = radix * at + k * step, end = a + step; a < end; a += 2, out += 2) {
          y[out]! += x[a]! * re - x[a + 1]! * im;
          y[out + 1]! += x[a]! * im + x[a + 1]! * re;
        }
      }
    }
  }
}

/**
 * Plans the transform of `size` real samples, an even number. The returned function overwrites `frame`, and fills
 * `power` with the squared magnitudes of the `size / 2 + 1` bins.
 */
export function powerSpectrum(size: number): (frame: Float64Array, power: Float64Array) => void {
  // Pairs of real samples are taken as complex ones, and the two spectra are told apart afterwards.
  const half = size / 2;
  const passes = planPasses(half);
  const root = roots(half, half);
  const twist = roots(size, half);
  const spare = new Float64Array(size);

  return (frame, power) => {
    let x = frame;
    let y: Float64Array = spare;
    for (const pass of passes) {
      if (pass.radix === 4) radix4(pass, root, x, y);
      else if (pass.radix === 2) radix2(pass, root, x, y);
      else anyRadix(pass, root, x, y);
      const written = y;
      y = x;
      x = written;
    }
    power[0] = (x[0]! + x[1]!) ** 2;
    power[half] = (x[0]! - x[1]!) ** 2;
    for (let bin = 1, a = 2, b = size - 2; a <= b; bin++, a += 2, b -= 2) {
      const evenR = x[a]! + x[b]!;
      const evenI = x[a + 1]! - x[b + 1]!;
      const oddR = x[a + 1]! + x[b + 1]!;
      const oddI = x[b]! - x[a]!;
      const re = oddR * twist[a]! - oddI * twist[a + 1]!;
      const im = oddR * twist[a + 1]! + oddI * twist[a]!;
      power[bin] = ((evenR + re) * (evenR + re) + (evenI + im) * (evenI + im)) / 4;
      power[half - bin] = ((evenR - re) * (evenR - re) + (evenI - im) * (evenI - im)) / 4;
    }
  };
}
