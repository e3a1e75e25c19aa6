import AttestModel
import AttestService

extension Metrics {
    func addQuotas(to page: inout Exposition) {
        func addCounter(_ name: String, _ help: String, _ counts: (Activity) -> [String: UInt64]) {
            page.begin("counter", name, help)
            for (app, readings) in apps {
                let totals = sum { $0.apps[app].map { counts($0.activity) } ?? [:] }
                for quota in readings.quotas {
                    page.add(totals[quota.name] ?? 0, ["app": app, "quota": quota.name, "shadow": "\(quota.isShadow)"])
                }
            }
        }
        func addGauge(_ name: String, _ help: String, _ value: (Quota) -> UInt64) {
            page.begin("gauge", name, help)
            for (app, readings) in apps {
                for quota in readings.budgets {
                    page.add(value(quota), ["app": app, "quota": quota.name, "shadow": "\(quota.isShadow)"])
                }
            }
        }
        addCounter("attestd_quota_charged_total", "What was charged to a quota, in its own unit.", \.charged)
        addCounter("attestd_quota_refunded_total", "What Settle has given back.", \.refunded)
        addCounter("attestd_quota_exceeded_total", "Requests for which a quota had too little left.", \.exceeded)
        addGauge("attestd_quota_used", "What is used of a quota that all of an app's subjects share.", \.used)
        addGauge("attestd_quota_limit", "The limit of such a quota.", \.limit)
    }
}
