# Alert rules for attestd. docs/guides/incidents.md says what to do about each.
groups:
  - name: attestd
    rules:
      - record: app:attestd_verdicts:rate10m
        expr: sum by (app) (rate(attestd_verdicts_total[10m]))
      # An idle app has no share. Dividing by its rate of 0 would record a NaN, which spoils a day of baselines.
      - record: app_reason:attestd_verdicts:share10m
        expr: >-
          sum by (app, reason) (rate(attestd_verdicts_total[10m]))
          / on (app) group_left () (app:attestd_verdicts:rate10m > 0)

      # A jump is a share over 1% that is also three times that of the past day. The last hour is left out of
      # that baseline, and a reason that was never seen has a baseline of 0.
      - record: app_reason:attestd_verdicts:jump
        expr: >-
          app_reason:attestd_verdicts:share10m > 0.01
          unless app_reason:attestd_verdicts:share10m
            <= 3 * avg_over_time(app_reason:attestd_verdicts:share10m[1d] offset 1h)

      - alert: AttestdUnsupportedJump
        expr: app_reason:attestd_verdicts:jump{reason="UNSUPPORTED"} and on (app) app:attestd_verdicts:rate10m > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }}: many more devices claim to lack App Attest, which suggests a modified app"

      - alert: AttestdUnknownKeyJump
        expr: app_reason:attestd_verdicts:jump{reason="KEY_UNKNOWN"} and on (app) app:attestd_verdicts:rate10m > 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.app }}: many more keys are unknown, so Redis may have lost them"

      - alert: AttestdAdmissionBudgetExhausted
        expr: >-
          sum by (app) (rate(attestd_admissions_total{result="budget_exhausted"}[5m]))
          / sum by (app) (rate(attestd_admissions_total{result=~"admitted|budget_exhausted"}[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }}: admissions_per_second turns away over a tenth of enrolments"

      # Each action is judged by itself, since a busy one that works would hide a rare one that fails.
      - alert: AttestdManyDenied
        expr: >-
          sum by (app, action) (rate(attestd_verdicts_total{allow="false"}[10m]))
          / sum by (app, action) (rate(attestd_verdicts_total[10m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.app }}: over 5% of requests{{ with $labels.action }} for {{ . }}{{ end }} are denied"

      - alert: AttestdRedisDown
        expr: attestd_redis_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Redis"

      # It asks for no job name: any target that has been an attestd counts, and so does having none at all.
      - alert: AttestdDown
        expr: >-
          (up == 0 and on (job, instance) last_over_time(attestd_build_info[1d]))
          or absent(attestd_build_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "attestd does not answer on {{ or $labels.instance \"any target\" }}"

      - alert: AttestdNotDeciding
        expr: min by (instance) (attestd_ready or attestd_policy_read) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not ready, or has not read an app's policy"

      - alert: AttestdRedisFull
        expr: increase(attestd_redis_refusals_total{cause="memory_full"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: Redis is out of memory and refuses writes"

      - alert: AttestdRedisDiskFailing
        expr: increase(attestd_redis_refusals_total{cause="disk_failing"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: Redis cannot write to its disk and refuses writes"

      # A failover leaves a primary without replicas for some seconds, which is no cause to wake anyone.
      - alert: AttestdRedisReplicasMissing
        expr: increase(attestd_redis_refusals_total{cause="replicas_missing"}[2m]) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: too few of Redis's replicas confirm writes"

      # Under fail_open or in shadow mode nobody is denied, so no other alert on verdicts would fire.
      - alert: AttestdProofsUnchecked
        expr: >-
          sum by (app) (rate(attestd_verdicts_total{reason=~"STORE_UNAVAILABLE|STORE_CHANGED"}[2m]))
          / sum by (app) (rate(attestd_verdicts_total{call!="Evaluate"}[2m])) > 0.01
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.app }}: over 1% of proofs cannot be checked; fail_open serves them, forged or not"

      # A restart or a failover ends one era. Many mean that servers disagree about the primary, or that it keeps failing.
      - alert: AttestdErasKeepEnding
        expr: sum by (instance) (increase(attestd_ended_eras_total[15m])) > 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: Redis keeps changing, and each change ends all challenges"

      - alert: AttestdDataLost
        expr: time() - (attestd_data_loss_timestamp_seconds > 0) < 3600
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has seen Redis lose data in the past hour"

      - alert: AttestdEmergencyShadow
        expr: attestd_emergency_shadow == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is in emergency_shadow, and denies only the revoked and the blocked"

      - alert: AttestdReloadFailed
        expr: attestd_reload_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new configuration or certificates, and runs on the old"

      - alert: AttestdLogStalled
        expr: attestd_log_stall_seconds > 30 or increase(attestd_dropped_log_lines_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: nobody reads the log, so lines are dropped and audited changes refused"

      - alert: AttestdProviderKeysFailing
        expr: max by (app, provider) (attestd_provider_fetch_failing) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }}: the keys of provider {{ $labels.provider }} cannot be fetched"

      # Once it is used up, every user of its actions gets 429. The second part warns of a sudden rise.
      - alert: AttestdQuotaRunningOut
        expr: >-
          max by (app, quota) (attestd_quota_used{shadow="false"} > 0.8 * attestd_quota_limit)
          or max by (app, quota) (attestd_quota_used{shadow="false"} > 0.5 * attestd_quota_limit
            and predict_linear(attestd_quota_used[15m], 3600) > attestd_quota_limit)
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }}: the quota {{ $labels.quota }}, which all users share, is running out"

      - alert: AttestdRefreshesFailing
        expr: >-
          sum by (app) (increase(attestd_refreshes_total{result="failed"}[30m]))
          / sum by (app) (increase(attestd_refreshes_total[30m])) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }}: most receipts cannot be redeemed; check risk_url and the DeviceCheck key"

      # An attacker can cause this, and where the policy serves such requests, they go unchecked.
      - alert: AttestdOverloaded
        expr: sum by (app, allow) (rate(attestd_verdicts_total{reason="OVERLOADED"}[2m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.app }}: overload {{ if eq $labels.allow "true" }}lets unchecked requests in{{ else }}denies requests{{ end }}'

      # Envoy takes such an error for an outage, and may serve the request. No verdict is counted for it.
      - alert: AttestdGatewayMisconfigured
        expr: sum by (front) (rate(attestd_gateway_mistakes_total[5m])) > 0
        for: 6m
        labels: {severity: critical}
        annotations:
          summary: "A gateway on the {{ $labels.front }} front has a wrong token, app or action, so its requests are not checked"

      - alert: AttestdShedding
        expr: sum by (instance) (rate(attestd_shed_calls_total[5m])) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is overloaded and sheds calls"
