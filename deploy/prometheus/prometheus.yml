global:
  scrape_interval: 5s
  evaluation_interval: 30s

rule_files:
  - rules.yml

scrape_configs:
  # wavemill run FILE --metrics-port 9464
  - job_name: wavemill
    static_configs:
      - targets: ["127.0.0.1:9464"]
  # wavemill run FILE --push-gateway http://127.0.0.1:9091
  - job_name: pushgateway
    honor_labels: true
    static_configs:
      - targets: ["127.0.0.1:9091"]
