apiVersion: 1
providers:
  - {name: attestd, type: file, options: {path: /etc/grafana/dashboards}}
