global:
  scrape_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: attestd
    static_configs:
      - targets: ["attestd:9464"]
