# promtool test rules alerts_test.yml. A check without exp_alerts expects silence.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a steady 3% of unsupported devices is quiet, and a rise to 20% is not
    interval: 1m
    input_series:
      - series: 'attestd_verdicts_total{app="shop",reason="OK",allow="true"}'
        values: 0+9700x240
      - series: 'attestd_verdicts_total{app="shop",reason="UNSUPPORTED",allow="true"}'
        values: 0+300x180 56400+2400x59
    alert_rule_test:
      - eval_time: 170m
        alertname: AttestdUnsupportedJump
      - eval_time: 210m
        alertname: AttestdUnsupportedJump
        exp_alerts:
          - exp_labels: {app: shop, reason: UNSUPPORTED, severity: warning}
            exp_annotations:
              summary: "shop: many more devices claim to lack App Attest, which suggests a modified app"

  - name: unknown keys that appear from nothing are a jump, but not in an app with hardly any traffic
    interval: 1m
    input_series:
      - series: 'attestd_verdicts_total{app="shop",reason="OK",allow="true"}'
        values: 0+9000x120
      - series: 'attestd_verdicts_total{app="shop",reason="KEY_UNKNOWN",allow="false"}'
        values: _x90 0+1000x30
      - series: 'attestd_verdicts_total{app="tiny",reason="KEY_UNKNOWN",allow="true"}'
        values: _x90 0+1x30
    alert_rule_test:
      - eval_time: 80m
        alertname: AttestdUnknownKeyJump
      - eval_time: 80m
        alertname: AttestdManyDenied
      - eval_time: 115m
        alertname: AttestdUnknownKeyJump
        exp_alerts:
          - exp_labels: {app: shop, reason: KEY_UNKNOWN, severity: critical}
            exp_annotations:
              summary: "shop: many more keys are unknown, so Redis may have lost them"
      - eval_time: 115m
        alertname: AttestdManyDenied
        exp_alerts:
          - exp_labels: {app: shop, severity: critical}
            exp_annotations:
              summary: "shop: over 5% of requests are denied"

  - name: the admission budget
    interval: 1m
    input_series:
      - series: 'attestd_admissions_total{app="shop",result="admitted"}'
        values: 0+5400x60
      - series: 'attestd_admissions_total{app="shop",result="not_admitted"}'
        values: 0+90000x60
      - series: 'attestd_admissions_total{app="shop",result="budget_exhausted"}'
        values: 0+100x30 5000+2000x29
    alert_rule_test:
      - eval_time: 29m
        alertname: AttestdAdmissionBudgetExhausted
      - eval_time: 55m
        alertname: AttestdAdmissionBudgetExhausted
        exp_alerts:
          - exp_labels: {app: shop, severity: warning}
            exp_annotations:
              summary: "shop: admissions_per_second turns away over a tenth of enrolments"

  - name: one server in trouble
    interval: 1m
    input_series:
      - series: 'attestd_redis_up{instance="a"}'
        values: 1x10 0x20
      - series: 'attestd_shed_calls_total{instance="a",bound="other_calls"}'
        values: 0x10 600+600x20
    alert_rule_test:
      - eval_time: 9m
        alertname: AttestdRedisDown
      - eval_time: 9m
        alertname: AttestdShedding
      - eval_time: 25m
        alertname: AttestdRedisDown
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: "a cannot reach Redis"
      - eval_time: 25m
        alertname: AttestdShedding
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: "a is overloaded and sheds calls"

  - name: an overload that lasts, and one that does not
    interval: 1m
    input_series:
      - series: 'attestd_verdicts_total{app="shop",reason="OVERLOADED",allow="true"}'
        values: 0x10 600+600x20
      - series: 'attestd_verdicts_total{app="shop",reason="OVERLOADED",allow="false"}'
        values: 0x10 600x20
    alert_rule_test:
      - eval_time: 12m
        alertname: AttestdOverloaded
      - eval_time: 20m
        alertname: AttestdOverloaded
        exp_alerts:
          - exp_labels: {app: shop, allow: "true", severity: critical}
            exp_annotations:
              summary: "shop: overload lets unchecked requests in"

  - name: a gateway that keeps making a mistake, and one slip by hand
    interval: 1m
    input_series:
      - series: 'attestd_gateway_mistakes_total{instance="a",front="envoy"}'
        values: 0x10 1+1x20
      - series: 'attestd_gateway_mistakes_total{instance="a",front="http"}'
        values: 0x10 1x20
    alert_rule_test:
      - eval_time: 16m
        alertname: AttestdGatewayMisconfigured
      - eval_time: 20m
        alertname: AttestdGatewayMisconfigured
        exp_alerts:
          - exp_labels: {front: envoy, severity: critical}
            exp_annotations:
              summary: "A gateway on the envoy front has a wrong token, app or action, so its requests are not checked"

  - name: idle minutes do not turn a steady share into a jump
    interval: 1m
    input_series:
      - series: 'attestd_verdicts_total{app="shop",reason="OK",allow="true"}'
        values: 0+9700x60 582000x29 591700+9700x150
      - series: 'attestd_verdicts_total{app="shop",reason="KEY_UNKNOWN",allow="false"}'
        values: 0+300x60 18000x29 18300+300x150
    alert_rule_test:
      - eval_time: 200m
        alertname: AttestdUnknownKeyJump

  - name: a Redis that answers and refuses writes
    interval: 1m
    input_series:
      - series: 'attestd_redis_refusals_total{instance="a",cause="memory_full"}'
        values: 0x10 5+5x5 30x25
      - series: 'attestd_redis_refusals_total{instance="a",cause="disk_failing"}'
        values: 0x25 5+5x15
    alert_rule_test:
      - eval_time: 9m
        alertname: AttestdRedisFull
      - eval_time: 12m
        alertname: AttestdRedisFull
        exp_alerts:
          - exp_labels: {instance: a, cause: memory_full, severity: critical}
            exp_annotations:
              summary: "a: Redis is out of memory and refuses writes"
      - eval_time: 12m
        alertname: AttestdRedisDiskFailing
      - eval_time: 30m
        alertname: AttestdRedisFull
      - eval_time: 30m
        alertname: AttestdRedisDiskFailing
        exp_alerts:
          - exp_labels: {instance: a, cause: disk_failing, severity: critical}
            exp_annotations:
              summary: "a: Redis cannot write to its disk and refuses writes"

  - name: missing replicas under fail_open, after a brief failover that is quiet
    interval: 1m
    input_series:
      - series: 'attestd_redis_refusals_total{instance="a",cause="replicas_missing"}'
        values: 0x5 9x14 100+100x20
      - series: 'attestd_verdicts_total{app="shop",call="Assert",reason="OK",allow="true"}'
        values: 0+600x20 12000x20
      - series: 'attestd_verdicts_total{app="shop",call="Assert",reason="STORE_UNAVAILABLE",allow="true"}'
        values: 0x5 90x14 690+600x20
    alert_rule_test:
      - eval_time: 9m
        alertname: AttestdRedisReplicasMissing
      - eval_time: 9m
        alertname: AttestdProofsUnchecked
      - eval_time: 35m
        alertname: AttestdManyDenied
      - eval_time: 35m
        alertname: AttestdRedisReplicasMissing
        exp_alerts:
          - exp_labels: {instance: a, cause: replicas_missing, severity: critical}
            exp_annotations:
              summary: "a: too few of Redis's replicas confirm writes"
      - eval_time: 35m
        alertname: AttestdProofsUnchecked
        exp_alerts:
          - exp_labels: {app: shop, severity: critical}
            exp_annotations:
              summary: "shop: over 1% of proofs cannot be checked; fail_open serves them, forged or not"

  - name: one failover ends an era, and then Redis keeps changing
    interval: 1m
    input_series:
      - series: 'attestd_ended_eras_total{instance="a",cause="primary_changed"}'
        values: 0x5 1x14 1+2x20
      - series: 'attestd_verdicts_total{app="shop",call="Assert",reason="OK",allow="true"}'
        values: 0+600x40
      - series: 'attestd_verdicts_total{app="shop",call="Assert",reason="STORE_CHANGED",allow="true"}'
        values: 0x5 90x14 690+600x20
    alert_rule_test:
      - eval_time: 9m
        alertname: AttestdErasKeepEnding
      - eval_time: 9m
        alertname: AttestdProofsUnchecked
      - eval_time: 35m
        alertname: AttestdErasKeepEnding
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: "a: Redis keeps changing, and each change ends all challenges"
      - eval_time: 35m
        alertname: AttestdProofsUnchecked
        exp_alerts:
          - exp_labels: {app: shop, severity: critical}
            exp_annotations:
              summary: "shop: over 1% of proofs cannot be checked; fail_open serves them, forged or not"

  - name: one attestd stops, and then the last one vanishes
    interval: 1m
    input_series:
      - series: 'up{job="any",instance="a"}'
        values: 1x10 0x10 stale
      - series: 'attestd_build_info{job="any",instance="a"}'
        values: 1x10 stale
      - series: 'attestd_build_info{job="any",instance="b"}'
        values: 1x25 stale
      - series: 'up{job="other",instance="c"}'
        values: 0x40
    alert_rule_test:
      - eval_time: 9m
        alertname: AttestdDown
      - eval_time: 15m
        alertname: AttestdDown
        exp_alerts:
          - exp_labels: {job: any, instance: a, severity: critical}
            exp_annotations:
              summary: "attestd does not answer on a"
      - eval_time: 35m
        alertname: AttestdDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "attestd does not answer on any target"

  - name: a server that is not ready, and then one app without its policy
    interval: 1m
    input_series:
      - series: 'attestd_ready{instance="a"}'
        values: 0x5 1x30
      - series: 'attestd_policy_read{instance="a",app="shop"}'
        values: 1x20 0x15
    alert_rule_test:
      - eval_time: 4m
        alertname: AttestdNotDeciding
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: "a is not ready, or has not read an app's policy"
      - eval_time: 30m
        alertname: AttestdNotDeciding
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: "a is not ready, or has not read an app's policy"
      - eval_time: 15m
        alertname: AttestdNotDeciding

  - name: what a server reports about itself
    interval: 1m
    input_series:
      - series: 'attestd_emergency_shadow{instance="a"}'
        values: 0x10 1x20
      - series: 'attestd_reload_failed{instance="a"}'
        values: 0x10 1x20
      - series: 'attestd_log_stall_seconds{instance="a"}'
        values: 0x10 60+60x5 0x70
      - series: 'attestd_dropped_log_lines_total{instance="a"}'
        values: 0x25 7x60
      - series: 'attestd_data_loss_timestamp_seconds{instance="a"}'
        values: 0x10 660x70
    alert_rule_test:
      - eval_time: 9m
        alertname: AttestdEmergencyShadow
      - eval_time: 9m
        alertname: AttestdReloadFailed
      - eval_time: 9m
        alertname: AttestdLogStalled
      - eval_time: 9m
        alertname: AttestdDataLost
      - eval_time: 12m
        alertname: AttestdEmergencyShadow
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: "a is in emergency_shadow, and denies only the revoked and the blocked"
      - eval_time: 20m
        alertname: AttestdReloadFailed
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: "a refused its new configuration or certificates, and runs on the old"
      - eval_time: 12m
        alertname: AttestdLogStalled
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: "a: nobody reads the log, so lines are dropped and audited changes refused"
      - eval_time: 27m
        alertname: AttestdLogStalled
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: "a: nobody reads the log, so lines are dropped and audited changes refused"
      - eval_time: 20m
        alertname: AttestdDataLost
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: "a has seen Redis lose data in the past hour"
      - eval_time: 75m
        alertname: AttestdDataLost

  - name: receipts that cannot be redeemed
    interval: 1m
    input_series:
      - series: 'attestd_refreshes_total{app="shop",result="refreshed"}'
        values: 0+60x40 2400x80
      - series: 'attestd_refreshes_total{app="shop",result="failed"}'
        values: 0+1x120
    alert_rule_test:
      - eval_time: 40m
        alertname: AttestdRefreshesFailing
      - eval_time: 110m
        alertname: AttestdRefreshesFailing
        exp_alerts:
          - exp_labels: {app: shop, severity: warning}
            exp_annotations:
              summary: "shop: most receipts cannot be redeemed; check risk_url and the DeviceCheck key"

  - name: a provider's keys that cannot be fetched
    interval: 1m
    input_series:
      - series: 'attestd_provider_fetch_failing{app="shop",provider="firebase"}'
        values: 0 1 1 0 1x10
    alert_rule_test:
      - eval_time: 6m
        alertname: AttestdProviderKeysFailing
      - eval_time: 10m
        alertname: AttestdProviderKeysFailing
        exp_alerts:
          - exp_labels: {app: shop, provider: firebase, severity: warning}
            exp_annotations:
              summary: "shop: the keys of provider firebase cannot be fetched"

  - name: a rare action that is always denied
    interval: 1m
    input_series:
      - series: 'attestd_verdicts_total{app="shop",action="feed",reason="OK",allow="true"}'
        values: 0+9900x30
      - series: 'attestd_verdicts_total{app="shop",action="pay",reason="BODY_UNSEEN",allow="false"}'
        values: 0+100x30
    alert_rule_test:
      - eval_time: 25m
        alertname: AttestdManyDenied
        exp_alerts:
          - exp_labels: {app: shop, action: pay, severity: critical}
            exp_annotations:
              summary: "shop: over 5% of requests for pay are denied"

  - name: a budget that is nearly used up, or is going fast, and one that is only being tried
    interval: 1m
    input_series:
      - series: 'attestd_quota_used{app="shop",quota="slow",shadow="false"}'
        values: 750+1x90
      - series: 'attestd_quota_used{app="shop",quota="fast",shadow="false"}'
        values: 0+20x30 0x60
      - series: 'attestd_quota_used{app="shop",quota="tried",shadow="true"}'
        values: 2000x90
      - series: 'attestd_quota_limit{app="shop",quota="slow",shadow="false"}'
        values: 1000x90
      - series: 'attestd_quota_limit{app="shop",quota="fast",shadow="false"}'
        values: 1000x90
      - series: 'attestd_quota_limit{app="shop",quota="tried",shadow="true"}'
        values: 1000x90
    alert_rule_test:
      - eval_time: 20m
        alertname: AttestdQuotaRunningOut
      - eval_time: 29m
        alertname: AttestdQuotaRunningOut
        exp_alerts:
          - exp_labels: {app: shop, quota: fast, severity: warning}
            exp_annotations:
              summary: "shop: the quota fast, which all users share, is running out"
      - eval_time: 60m
        alertname: AttestdQuotaRunningOut
        exp_alerts:
          - exp_labels: {app: shop, quota: slow, severity: warning}
            exp_annotations:
              summary: "shop: the quota slow, which all users share, is running out"
