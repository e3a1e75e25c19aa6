listen: 0.0.0.0:50051
metrics_listen: 0.0.0.0:9464
redis:
  url: redis://redis:6379
callers:
  - name: everything
    token: ${ATTESTD_TOKEN}
    services: [AppAttestService, DeviceCheckService, RolloutService, KeyService]
apps:
  - name: shop
    app_id: ${APP_ID}
