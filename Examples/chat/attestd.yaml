# For the example, whose phone is a debug device. For a real app, delete environment and debug_secrets.
http_listen: 127.0.0.1:8471
api_listen: 127.0.0.1:8472
metrics_listen: 127.0.0.1:0
tokens:
  key_files: [token-key.pem]
callers:
  - {name: gateway, token: "${GATEWAY_TOKEN}", services: [AppAttestService/Check]}
  - {name: backend, token: "${BACKEND_TOKEN}", services: [QuotaService]}
apps:
  - name: demo
    app_id: ABCDE12345.com.example.demo
    counter_window: 64
    environment: development
    debug_secrets: [{name: example, secret: "${ATTESTD_DEBUG_SECRET}"}]
    # The unit is a word of an answer.
    quotas:
      - {name: daily, limit: 40, window: 1d, tiers: {plus: 10000}}
      - {name: budget, per: app, limit: 1000000, window: month}
    actions:
      # Each request is charged for the longest answer, and the backend settles the real one.
      - {name: chat, accepts_tokens: true, quotas: [daily, budget], cost: 20}
