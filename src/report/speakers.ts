const SHOWN = 8;

export interface SpeakerSummary {
  distinct: number;
  /** There were too many to tell apart, so `distinct` and the figures of `top` are lower bounds. */
  overflowed: boolean;
  /** Those with the most audio. */
  top: { name: string; rows: number; seconds: number }[];
}

export class Speakers {
  private totals = new Map<string, { rows: number; seconds: number }>();
  private overflowed = false;

  constructor(private readonly most = 500_000) {}

  add(name: string, seconds: number): void {
    let total = this.totals.get(name);
    if (!total) {
      if (this.totals.size >= this.most) {
        this.totals = new Map(this.ranked().slice(0, this.most / 2));
        this.overflowed = true;
      }
      total = { rows: 0, seconds: 0 };
      this.totals.set(name, total);
    }
    total.rows++;
    total.seconds += seconds;
  }

  summary(): SpeakerSummary {
    const { overflowed } = this;
    const top = this.ranked().slice(0, SHOWN);
    return {
      distinct: overflowed ? this.most : this.totals.size,
      overflowed,
      top: top.map(([name, total]) => ({ name, ...total })),
    };
  }

  private ranked() {
    return [...this.totals].sort(([, a], [, b]) => b.seconds - a.seconds || b.rows - a.rows);
  }
}
