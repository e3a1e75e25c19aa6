# Alert rules for attestd. docs/rollout.md says what to do about each.
groups:
  - name: attestd
    rules:
      - record: app:attestd_verdicts:rate10m
        expr: sum by (app) (rate(attestd_verdicts_total[10m]))
      - record: app_reason:attestd_verdicts:share10m
        expr: sum by (app, reason) (rate(attestd_verdicts_total[10m])) / on (app) group_left app:attestd_verdicts:rate10m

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

      - alert: AttestdManyDenied
        expr: sum by (app) (rate(attestd_verdicts_total{allow="false"}[10m])) / app:attestd_verdicts:rate10m > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.app }}: over 5% of requests are denied"

      - alert: AttestdRedisDown
        expr: attestd_redis_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Redis"

      - alert: AttestdShedding
        expr: sum by (instance) (rate(attestd_shed_calls_total[5m])) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is overloaded and sheds calls"
