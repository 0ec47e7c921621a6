# promtool test rules deploy/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: of a task that works, one that ended and one that hangs after 5 minutes, the last is stalled
    interval: 1m
    input_series:
      - { series: 'wavemill_running{run="a",task="0"}', values: 1x30 }
      - { series: 'wavemill_rows_total{run="a",task="0",stage="sink"}', values: 0+100x30 }
      - { series: 'wavemill_running{run="a",task="1"}', values: 1x5 0x25 }
      - { series: 'wavemill_rows_total{run="a",task="1",stage="sink"}', values: 0+100x5 500x25 }
      - { series: 'wavemill_running{run="a",task="2"}', values: 1x30 }
      - { series: 'wavemill_rows_total{run="a",task="2",stage="sink"}', values: 0+100x5 500x25 }
    alert_rule_test:
      - { eval_time: 15m, alertname: WavemillStalled }
      - eval_time: 25m
        alertname: WavemillStalled
        exp_alerts:
          - exp_labels: { run: a, task: "2", severity: critical }
            exp_annotations: { summary: Task 2 of a has stopped moving rows }

  - name: rejected rows count wherever they are rejected, and filtered rows do not
    interval: 1m
    input_series:
      - { series: 'wavemill_rows_total{run="bad",stage="source",outcome="passed"}', values: 0+99x20 }
      - { series: 'wavemill_rows_total{run="bad",stage="source",outcome="rejected"}', values: 0+1x20 }
      - { series: 'wavemill_rows_total{run="bad",stage="decode",outcome="rejected"}', values: 0+2x20 }
      - { series: 'wavemill_rows_total{run="picky",stage="source",outcome="passed"}', values: 0+100x20 }
      - { series: 'wavemill_rows_total{run="picky",stage="filter",outcome="filtered"}', values: 0+50x20 }
      - { series: 'wavemill_rows_total{run="picky",stage="decode",outcome="rejected"}', values: 0+1x20 }
    alert_rule_test:
      - eval_time: 15m
        alertname: WavemillRejectRate
        exp_alerts:
          - exp_labels: { run: bad, severity: warning }
            exp_annotations: { summary: bad rejects 3% of the rows that it reads }

  - name: long pauses for 429s are throttling, and a short one or another cause is not
    interval: 1m
    input_series:
      - {
          series: 'wavemill_http_wait_seconds_total{run="a",stage="source",cause="throttled"}',
          values: 0x9 240x9 480x9,
        }
      - { series: 'wavemill_http_wait_seconds_total{run="a",stage="sink",cause="throttled"}', values: 0x9 5x19 }
      - { series: 'wavemill_http_wait_seconds_total{run="b",stage="source",cause="network"}', values: 0+60x29 }
    alert_rule_test:
      - { eval_time: 9m, alertname: WavemillThrottled }
      - eval_time: 22m
        alertname: WavemillThrottled
        exp_alerts:
          - exp_labels: { run: a, stage: source, severity: warning }
            exp_annotations: { summary: The source of a is being throttled by its server }

  - name: a failed GPU is reported until the task ends
    interval: 1m
    input_series:
      - { series: 'wavemill_running{run="a",task="0"}', values: 1x5 0x5 }
      - { series: 'wavemill_workers{run="a",task="0",device="cuda:0",state="failed"}', values: 0x10 }
      - { series: 'wavemill_workers{run="a",task="0",device="cuda:1",state="failed"}', values: 0 0 1x8 }
    alert_rule_test:
      - eval_time: 3m
        alertname: WavemillDeviceFailed
        exp_alerts:
          - exp_labels: { run: a, task: "0", device: "cuda:1", severity: warning }
            exp_annotations: { summary: "Task 0 of a goes on without cuda:1" }
      - { eval_time: 8m, alertname: WavemillDeviceFailed }
