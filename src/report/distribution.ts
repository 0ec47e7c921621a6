const BINS = 32;
/** A few huge values would leave all others in one bin, so the last bin takes in what lies past this quantile. */
const SHOWN = 0.995;

export interface Histogram {
  count: number;
  min: number;
  median: number;
  mean: number;
  max: number;
  /** Bin `i` holds the values from `start + i * width` up to the next bin's. The last also holds all above it. */
  start: number;
  width: number;
  bins: number[];
}

/** Divides and rounds down, without losing 0.3 / 0.1 to the bin below. */
const steps = (value: number, step: number) => Math.floor(value / step + 1e-9);

/** The smallest of 1, 2, 5, 10, 20 and so on that is at least `least`. */
export function roundStep(least: number): number {
  const decade = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].find((factor) => factor * decade >= least)! * decade;
}

/** Counts values of 0 or more by their first four digits, so that its memory does not grow with their number. */
export class Distribution {
  private readonly counts = new Map<number, number>();
  private count = 0;
  private sum = 0;
  private min = Infinity;
  private max = 0;

  /** `grain` is the narrowest useful bin. */
  constructor(private readonly grain: number) {}

  add(value: number): void {
    if (!(value >= 0 && value < Infinity)) return;
    const unit = 10 ** Math.max(-3, Math.floor(Math.log10(value)) - 3);
    const key = steps(value, unit) * unit;
    this.counts.set(key, (this.counts.get(key) ?? 0) + 1);
    this.count++;
    this.sum += value;
    this.min = Math.min(this.min, value);
    this.max = Math.max(this.max, value);
  }

  histogram(): Histogram | undefined {
    const { count, min, max } = this;
    if (count === 0) return undefined;
    const sorted = [...this.counts].sort(([a], [b]) => a - b);
    const quantile = (share: number) => {
      let seen = 0;
      const [value] = sorted.find(([, rows]) => {
        seen += rows;
        return seen >= share * count;
      })!;
      return Math.max(min, value);
    };
    const end = quantile(SHOWN);
    const width = roundStep(Math.max(this.grain, (end - min) / BINS, end / 1000));
    const first = steps(min, width);
    const bins = new Array<number>(steps(end, width) - first + 1).fill(0);
    for (const [value, rows] of sorted) bins[Math.min(bins.length - 1, steps(value, width) - first)]! += rows;
    return { count, min, median: quantile(0.5), mean: this.sum / count, max, start: first * width, width, bins };
  }
}
