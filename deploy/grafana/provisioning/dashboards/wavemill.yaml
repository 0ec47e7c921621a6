apiVersion: 1
providers:
  - name: wavemill
    type: file
    options:
      path: /etc/grafana/dashboards
