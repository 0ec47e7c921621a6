// The series that are worked out when they are read, and cost nothing in between.
import { Counter, Gauge, type Registry } from 'prom-client';
import type { Line } from './line.js';
import type { Progress, Snapshot } from './progress.js';

type Values = [labels: Record<string, string>, value: number][];

export function registerState(run: { registry: Registry; progress?: Progress; line?: Line }): void {
  function series(name: string, help: string, labelNames: string[], read: () => Values | undefined): void {
    const config = {
      name: `wavemill_${name}`,
      help,
      labelNames,
      registers: [run.registry],
      collect(this: Counter | Gauge) {
        // Unlike `reset`, this leaves no zero in place of a value that is not known yet.
        if (labelNames.length === 0) this.remove({});
        else this.reset();
        for (const [labels, value] of read() ?? []) this.inc(labels, value);
      },
    };
    if (name.endsWith('_total')) new Counter(config);
    else new Gauge(config);
  }

  const ofProgress = (read: (snapshot: Snapshot) => Values) => () => run.progress && read(run.progress.snapshot());

  series(
    'shards',
    'Input shards: in total, done and failed',
    ['state'],
    ofProgress(({ shards }) => Object.entries(shards).map(([state, count]) => [{ state }, count])),
  );
  series(
    'progress_ratio',
    'The share of the input that is done, earlier attempts included',
    [],
    ofProgress(({ fraction }) => [[{}, fraction]]),
  );
  series(
    'time_left_seconds',
    'At the mean pace of this attempt',
    [],
    ofProgress(({ secondsLeft }) => (secondsLeft === undefined ? [] : [[{}, secondsLeft]])),
  );
  series(
    'output_audio_seconds',
    'Audio written, earlier attempts included',
    [],
    ofProgress(({ counts }) => [[{}, counts.audioSeconds]]),
  );
  series('stage_seconds_total', "The average worker's time: busy, starved or blocked", ['stage', 'state'], () =>
    run.line
      ?.times()
      .flatMap(({ stage, ...times }): Values => Object.entries(times).map(([state, time]) => [{ stage, state }, time])),
  );
  series('bottleneck', '1 for the stage that has set the pace lately, and 0 for the others', ['stage'], () => {
    const load = run.line?.recent();
    return load?.stages.map(({ stage }) => [{ stage }, Number(stage === load.bottleneck?.stage)]);
  });
}
