listen: 0.0.0.0:50051
http_listen: 0.0.0.0:8471
metrics_listen: 0.0.0.0:9464
tokens:
  key_files: [/var/lib/attestd/token-key.pem]
redis:
  url: redis://redis:6379
callers:
  - name: backend
    token: ${ATTESTD_TOKEN}
    services: [AppAttestService, DeviceCheckService]
  - name: operator
    token: ${OPERATOR_TOKEN}
    services: [RolloutService, KeyService]
apps:
  - name: shop
    app_id: ${APP_ID}
    counter_window: 64
    # Nobody is denied until you roll enforcement out: see docs/start.md.
    policy: {admit_percent: 0, enforce_percent: 0}
    actions:
      - {name: feed, accepts_tokens: true}
      - {name: pay}
