groups:
  - name: wavemill
    rules:
      # A task that was killed leaves its last push behind, so this fires for that too.
      - alert: WavemillStalled
        expr: |
          max by (run, task) (wavemill_running) == 1
          unless sum by (run, task) (increase(wavemill_rows_total[5m])) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "Task {{ $labels.task }} of {{ $labels.run }} has stopped moving rows"

      # Below the default rejects.maxRate, at which the run fails.
      - alert: WavemillRejectRate
        expr: |
          sum by (run) (rate(wavemill_rows_total{outcome="rejected"}[5m]))
          / sum by (run) (rate(wavemill_rows_total{stage="source"}[5m])) > 0.02
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.run }} rejects {{ $value | humanizePercentage }} of the rows that it reads"

      # A pause is counted when it begins, and the Hub's last for minutes, hence the long window.
      - alert: WavemillThrottled
        expr: |
          max by (run, stage) (rate(wavemill_http_wait_seconds_total{cause="throttled"}[15m])) > 0.1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The {{ $labels.stage }} of {{ $labels.run }} is being throttled by its server"

      - alert: WavemillDeviceFailed
        expr: |
          max by (run, task, device) (wavemill_workers{state="failed"}) > 0
          and on (run, task) wavemill_running == 1
        labels:
          severity: warning
        annotations:
          summary: "Task {{ $labels.task }} of {{ $labels.run }} goes on without {{ $labels.device }}"
