/** How much the split of a shared worker's time goes by earlier batches, rather than the latest. */
const MEMORY = 0.9;

export interface Occupation {
  /** How many workers there are, how many are still loading their stages, and how many have work. */
  workers: number;
  loading: number;
  working: number;
  /** Whether finished rows are waiting for the next station to take them. */
  blocked: boolean;
}

/** Seconds of the average worker. */
export interface StageTimes {
  stage: string;
  busy: number;
  starved: number;
  blocked: number;
}

/** What would make a station faster. */
export interface Remedy {
  /** The option or flag to change, where there is one. */
  setting?: string;
  advice: string;
}

/** What else was going on while a station was the slowest. */
export interface Circumstances {
  throttled: boolean;
  mainThreadFull: boolean;
}

export interface StationSpec {
  /** The stages that share its workers. */
  stages: string[];
  /** Where they run, for people. */
  place: string;
  workers: number;
  remedy(stage: string, circumstances: Circumstances): Remedy;
}

/** Keeps the time of the source, the sink or a segment. Once loaded, a worker is busy, starved or blocked. */
export class Station {
  private readonly now: Occupation;
  private readonly idle = { starved: 0, blocked: 0 };
  private readonly busy: number[];
  private readonly weights: number[];
  /** Busy time from before the first batch told which stages it belongs to. */
  private unassigned = 0;
  private since: number;

  constructor(
    readonly spec: StationSpec,
    private readonly clock: () => number,
  ) {
    this.now = { workers: spec.workers, loading: 0, working: 0, blocked: false };
    this.busy = spec.stages.map(() => 0);
    this.weights = spec.stages.map(() => (spec.stages.length === 1 ? 1 : 0));
    this.since = clock();
  }

  get blocked(): boolean {
    return this.now.blocked;
  }

  set(change: Partial<Occupation>): void {
    this.settle();
    Object.assign(this.now, change);
  }

  /** Takes the seconds that each stage spent on one batch. */
  weigh(seconds: number[]): void {
    for (const [i, weight] of this.weights.entries()) this.weights[i] = weight * MEMORY + (seconds[i] ?? 0);
  }

  /** Whether it is yet to finish a first batch, so that `times` says nothing of its pace. */
  get starting(): boolean {
    return this.unassigned > 0 || (this.now.loading > 0 && this.busy.every((seconds) => seconds === 0));
  }

  times(): StageTimes[] {
    this.settle();
    return this.spec.stages.map((stage, i) => ({ stage, busy: this.busy[i]!, ...this.idle }));
  }

  private settle(): void {
    const time = this.clock();
    const seconds = time - this.since;
    const { workers, loading, working, blocked } = this.now;
    const busy = (seconds * working) / workers;
    this.since = time;
    this.idle[blocked ? 'blocked' : 'starved'] += (seconds * (workers - loading - working)) / workers;
    this.unassigned += busy;
    const total = this.weights.reduce((sum, weight) => sum + weight, 0);
    if (total === 0) return;
    for (const [i, weight] of this.weights.entries()) this.busy[i]! += (this.unassigned * weight) / total;
    this.unassigned = 0;
  }
}
