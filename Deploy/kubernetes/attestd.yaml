listen: 0.0.0.0:50051
http_listen: 0.0.0.0:8471
metrics_listen: 0.0.0.0:9464
workers: 2 # as the pod's CPU request; without a limit, it would count the node's
max_connection_age: 5m # so that new pods get their share soon
watch_files: true # Kubernetes renews a mounted certificate or ConfigMap without any signal
emergency_shadow: false # true stops denying, also while Redis is down
tls:
  certificate_file: /etc/attestd-tls/tls.crt
  key_file: /etc/attestd-tls/tls.key
tokens:
  key_files: [/etc/attestd-tokens/token-key.pem]
redis:
  url: ${REDIS_URL}
callers:
  - name: gateway
    token: ${GATEWAY_TOKEN}
    services: [AppAttestService/Check]
  - name: backend
    token: ${BACKEND_TOKEN}
    services: [AppAttestService, DeviceCheckService, QuotaService]
  - name: operator
    token: ${OPERATOR_TOKEN}
    services: [RolloutService, KeyService, QuotaService]
  - name: pruner
    token: ${PRUNER_TOKEN}
    services: [KeyService/PruneKeys]
apps:
  - name: shop
    app_id: ABCDE12345.com.example.shop
    counter_window: 64
    # Nobody is denied until you roll enforcement out: see docs/start.md.
    policy: {admit_percent: 0, enforce_percent: 0}
    actions:
      - {name: feed, accepts_tokens: true}
      - {name: pay}
