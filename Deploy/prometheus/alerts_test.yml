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
