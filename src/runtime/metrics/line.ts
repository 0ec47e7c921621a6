import { type Remedy, type StageTimes, Station, type StationSpec } from './station.js';

const RECENT_SECONDS = 30;
const SAMPLE_SECONDS = 2;
const MAIN_THREAD_FULL = 0.9;
/** The share of the time spent waiting out 429s, from which those are taken to be the cause. */
const THROTTLED = 0.1;

/** Shares of the time, from 0 to 1. Stages that share workers have the same `starved` and `blocked`. */
export interface StageLoad extends StageTimes {
  place: string;
}

export interface Bottleneck extends Remedy {
  stage: string;
  /** The share of the time in which its workers had work. */
  busy: number;
}

export interface Load {
  seconds: number;
  stages: StageLoad[];
  bottleneck?: Bottleneck;
}

interface Sample {
  time: number;
  stations: StageTimes[][];
  throttled: Record<string, number>;
  mainThreadSeconds: number;
}

const mainThreadSeconds = () => performance.eventLoopUtilization().active / 1000;
const highest = <T>(items: T[], value: (item: T) => number) => items.toSorted((a, b) => value(b) - value(a))[0];
const busyOf = (stages: StageLoad[]) => stages.reduce((sum, { busy }) => sum + busy, 0);

/** The stations that the rows of one run pass, from source to sink. The busiest one sets the pace. */
export class Line {
  readonly stations: Station[];
  private readonly throttled: Record<string, number> = {};
  private readonly first: Sample;
  private readonly history: Sample[];
  private last?: Sample;

  constructor(
    specs: StationSpec[],
    private readonly clock = () => performance.now() / 1000,
  ) {
    this.stations = specs.map((spec) => new Station(spec, clock));
    this.first = this.sample();
    this.history = [this.first];
  }

  noteThrottling(stage: string, seconds: number): void {
    this.throttled[stage] = (this.throttled[stage] ?? 0) + seconds;
  }

  stop(): void {
    this.last = this.sample();
  }

  times(): StageTimes[] {
    return this.sample().stations.flat();
  }

  overall(): Load {
    return this.between(this.first, this.sample());
  }

  /** Over the last half minute, or since the previous call if that is longer ago. */
  recent(): Load {
    const { history } = this;
    const sample = this.sample();
    if (sample.time - history.at(-1)!.time >= SAMPLE_SECONDS) history.push(sample);
    while (history[1] && sample.time - history[1].time >= RECENT_SECONDS) history.shift();
    return this.between(history[0]!, sample);
  }

  private sample(): Sample {
    return (
      this.last ?? {
        stations: this.stations.map((station) => station.times()),
        time: this.clock(),
        throttled: { ...this.throttled },
        mainThreadSeconds: mainThreadSeconds(),
      }
    );
  }

  private between(from: Sample, to: Sample): Load {
    const seconds = to.time - from.time;
    const share = (after = 0, before = 0) => (seconds > 0 ? Math.min(1, (after - before) / seconds) : 0);
    const loads = this.stations.map(({ spec }, i) => ({
      spec,
      stages: to.stations[i]!.map(({ stage, busy, starved, blocked }, j) => {
        const before = from.stations[i]![j]!;
        return {
          stage,
          place: spec.place,
          busy: share(busy, before.busy),
          starved: share(starved, before.starved),
          blocked: share(blocked, before.blocked),
        };
      }),
    }));
    const load = { seconds, stages: loads.flatMap(({ stages }) => stages) };
    const slowest = highest(loads, ({ stages }) => busyOf(stages))!;
    const busy = Math.min(1, busyOf(slowest.stages));
    if (busy === 0 || this.stations.some(({ starting }) => starting)) return load;
    const { stage } = highest(slowest.stages, ({ busy }) => busy)!;
    const remedy = slowest.spec.remedy(stage, {
      throttled: share(to.throttled[stage], from.throttled[stage]) >= THROTTLED,
      mainThreadFull: share(to.mainThreadSeconds, from.mainThreadSeconds) >= MAIN_THREAD_FULL,
    });
    return { ...load, bottleneck: { stage, busy, ...remedy } };
  }
}
