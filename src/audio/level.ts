export interface Trimming {
  topDb: number;
  frame: number;
  hop: number;
}

/** librosa takes anything below -100 dB for -100 dB. */
const LOWEST_POWER = 1e-10;

function energy(samples: Float32Array, from: number, to: number): number {
  const end = Math.min(samples.length, to);
  let sum = 0;
  let i = Math.max(0, from);
  for (; i + 3 < end; i += 4) {
    const a = samples[i]!;
    const b = samples[i + 1]!;
    const c = samples[i + 2]!;
    const d = samples[i + 3]!;
    sum += a * a + b * b + (c * c + d * d);
  }
  for (; i < end; i++) sum += samples[i]! * samples[i]!;
  return sum;
}

/** The mean square of centred, zero-padded frames. Overlapping frames share the sums of their whole hops. */
function framePowers(samples: Float32Array, { frame, hop }: Trimming): Float64Array {
  const half = Math.floor(frame / 2);
  const powers = new Float64Array(1 + Math.floor((samples.length + 2 * half - frame) / hop));
  const whole = Math.floor(frame / hop);
  const hops = new Float64Array(powers.length + whole);
  for (let i = 0; i < hops.length && whole > 0; i++) hops[i] = energy(samples, i * hop - half, (i + 1) * hop - half);
  for (let i = 0; i < powers.length; i++) {
    let sum = energy(samples, (i + whole) * hop - half, i * hop - half + frame);
    for (let j = i; j < i + whole; j++) sum += hops[j]!;
    powers[i] = Math.max(sum / frame, LOWEST_POWER);
  }
  return powers;
}

/** The range that `librosa.effects.trim` keeps: from the first to the last frame within `topDb` of the loudest. */
export function loudRange(samples: Float32Array, trimming: Trimming): [start: number, end: number] {
  const powers = framePowers(samples, trimming);
  const threshold = powers.reduce((most, power) => Math.max(most, power), 0) * 10 ** (-trimming.topDb / 10);
  const loud = (power: number) => power > threshold;
  const { hop } = trimming;
  return [powers.findIndex(loud) * hop, Math.min(samples.length, (powers.findLastIndex(loud) + 1) * hop)];
}
