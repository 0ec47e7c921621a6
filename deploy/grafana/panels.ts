// What the dashboard shows. A query's key is its legend.

export interface Panel {
  title: string;
  description?: string;
  unit: string;
  queries: Record<string, string>;
  /** For a single figure: shows the legend in place of the value. */
  named?: boolean;
  stacked?: boolean;
  /** The top of the axis. */
  max?: number;
}

const of = (name: string, ...matchers: string[]) =>
  `wavemill_${name}{${['run=~"$run"', 'task=~"$task"', ...matchers].join(', ')}}`;
const rate = (name: string, ...matchers: string[]) => `rate(${of(name, ...matchers)}[$__rate_interval])`;
/** A Pushgateway keeps a task's last values after it has ended. */
const live = (query: string) => `(${query} and on (run, task) ${of('running')} == 1)`;

const WRITTEN = rate('audio_seconds_total', 'stage="sink"');
const REJECTED = rate('rows_total', 'outcome="rejected"');
const TIMES = 'suffix:x';

export const HEADLINES: Panel[] = [
  { title: 'Times real time', unit: TIMES, queries: { speed: `sum(${WRITTEN})` } },
  {
    title: 'Progress',
    description: 'The mean over the tasks that have started',
    unit: 'percentunit',
    queries: { done: `avg(${of('progress_ratio')})` },
  },
  {
    title: 'Time left',
    description: 'Of the running task that has most to do',
    unit: 's',
    queries: { left: `max(${live(of('time_left_seconds'))})` },
  },
  {
    title: 'Bottleneck',
    description: 'The stage that sets the pace in most tasks. Their logs name the setting that would relieve it',
    unit: 'none',
    named: true,
    queries: { '{{stage}}': `topk(1, sum by (stage) (${live(of('bottleneck'))}) > 0)` },
  },
  {
    title: 'Audio written',
    unit: 'suffix: h',
    queries: { hours: `sum(${of('output_audio_seconds')}) / 3600` },
  },
  {
    title: 'Rejected',
    description: 'Of the rows read lately',
    unit: 'percentunit',
    queries: { share: `(sum(${REJECTED}) or vector(0)) / (sum(${rate('rows_total', 'stage="source"')}) > 0)` },
  },
];

const occupation = (state: string, description: string): Panel => ({
  title: `Time ${state}`,
  description,
  unit: 'percentunit',
  max: 1,
  queries: { '{{stage}}': `avg by (stage) (${live(rate('stage_seconds_total', `state="${state}"`))})` },
});

export const SECTIONS: Record<string, Panel[]> = {
  Run: [
    {
      title: 'Times real time, by task',
      unit: TIMES,
      stacked: true,
      queries: { '{{run}} {{task}}': `sum by (run, task) (${WRITTEN})` },
    },
    { title: 'Input shards', unit: 'short', queries: { '{{state}}': `sum by (state) (${of('shards')})` } },
    {
      title: 'Rows left out, by reason',
      unit: 'rowsps',
      stacked: true,
      queries: {
        '{{reason}} ({{outcome}} by {{stage}})': `sum by (stage, outcome, reason) (${rate('rows_total', 'outcome!="passed"')})`,
      },
    },
  ],
  Stages: [
    occupation('busy', 'Stages that share workers add up. The busiest group sets the pace'),
    occupation('starved', 'Waiting for the stage before'),
    occupation('blocked', 'Waiting for the stage after'),
    {
      title: 'Rows passed',
      unit: 'rowsps',
      queries: { '{{stage}}': `sum by (stage) (${rate('rows_total', 'outcome="passed"')})` },
    },
    {
      title: 'Latency, 95th percentile',
      description: "For one row of the source, one batch of a stage, or one of the sink's parts",
      unit: 's',
      queries: {
        '{{stage}}': `histogram_quantile(0.95, sum by (stage, le) (${rate('stage_duration_seconds_bucket')}))`,
      },
    },
    {
      title: 'Queue fill',
      description: 'Queues are full up to the bottleneck, and empty after it',
      unit: 'percentunit',
      max: 1,
      queries: { '{{stage}}': `avg by (stage) (${live(of('queue_fill_ratio'))})` },
    },
  ],
  Devices: [
    {
      title: 'Device busy',
      description: 'A GPU that is well below 100% is not being fed',
      unit: 'percentunit',
      max: 1,
      queries: {
        '{{device}}': `sum by (device) (${rate('device_busy_seconds_total')}) / (sum by (device) (${live(of('workers', 'state="up"'))}) > 0)`,
      },
    },
    {
      title: 'Times real time, by device',
      unit: TIMES,
      queries: { '{{device}}': `sum by (device) (${rate('device_audio_seconds_total')})` },
    },
    {
      title: 'Batch fill',
      unit: 'percentunit',
      max: 1,
      queries: {
        '{{device}}': `sum by (device) (${rate('batch_fill_ratio_sum')}) / (sum by (device) (${rate('batch_fill_ratio_count')}) > 0)`,
      },
    },
  ],
  'Network and output': [
    {
      title: 'Bytes read and stored',
      unit: 'Bps',
      queries: { '{{stage}}': `sum by (stage) (${rate('bytes_total', 'stage=~"source|sink"')})` },
    },
    {
      title: 'HTTP retries per minute',
      description: '`throttled` is the answer 429',
      unit: 'short',
      queries: { '{{stage}} {{cause}}': `60 * sum by (stage, cause) (${rate('http_retries_total')}) > 0` },
    },
    {
      title: 'Parts and commits per hour',
      unit: 'short',
      queries: { parts: `3600 * sum(${rate('parts_total')})`, commits: `3600 * sum(${rate('commits_total')})` },
    },
  ],
  Processes: [
    {
      title: 'Memory, with the encoders',
      unit: 'bytes',
      queries: { '{{run}} {{task}}': live(`${of('process_resident_memory_bytes')} + ${of('encoder_memory_bytes')}`) },
    },
    {
      title: 'Event-loop delay, 99th percentile',
      description: 'It is sampled every 10 ms, so 10 ms is none',
      unit: 's',
      queries: { '{{run}} {{task}}': live(of('nodejs_eventloop_lag_p99_seconds')) },
    },
    {
      title: 'Workers',
      unit: 'short',
      queries: { '{{device}} {{state}}': `sum by (device, state) (${live(of('workers'))}) > 0` },
    },
  ],
};
