import AttestCrypto
import AttestModel
import AttestNetworking
import AttestSupport
import AttestTestSupport
import FoundationEssentials
import Testing

@testable import AttestService

@Suite struct QuotaTests {
    @Test(arguments: [
        ("month", "2028-02-29T23:59:59Z", "2028-02-01T00:00:00Z", "2028-03-01T00:00:00Z"),
        ("month", "2026-12-01T00:00:00Z", "2026-12-01T00:00:00Z", "2027-01-01T00:00:00Z"),
        ("24h", "2026-12-31T13:00:00Z", "2026-12-31T00:00:00Z", "2027-01-01T00:00:00Z"),
        ("7d", "2026-12-30T13:00:00Z", "2026-12-24T00:00:00Z", "2026-12-31T00:00:00Z"),
    ]) func aWindowIsCountedInUTC(text: String, time: String, start: String, end: String) throws {
        let now = try #require(Date(rfc3339: time.utf8))
        let span = try #require(QuotaWindow(text: text)).span(around: now.unixSeconds)
        #expect([span.start, span.end ?? 0].map { Date(unixSeconds: $0).rfc3339 } == [start, end])
    }

    @Test func aChargeHoldsOnlyWholeAndUnderItsOwnKey() throws {
        let quota = QuotaSettings(name: "daily", limit: 1, window: .month)
        let subject = try Subject(Array("alice".utf8)).tag
        let charge = Charge(
            time: 1 << 33, serial: .max, cost: 1 << 40, subject: subject, fingerprints: quota.fingerprint)
        let key = HMACKey([1])
        let text = Array(charge.text(under: key).utf8)
        #expect(Charge(text: text, under: key) == charge && Charge(text: text, under: HMACKey([2])) == nil)
        for length in text.indices { #expect(Charge(text: Array(text[..<length]), under: key) == nil) }
        #expect(charge.covers(quota) && !charge.covers(QuotaSettings(name: "daily", limit: 1, window: .lifetime)))
    }

    @Test(arguments: [false, true]) func anOverloadServesNothingThatAQuotaCouldRefuse(isShadow: Bool) async throws {
        try await withRedis { redis in
            var limits = LoadShedder.Limits()
            limits.otherCalls = 0
            let backend = try await Backend(redis, limits: limits) { app in
                var quota = QuotaSettings(name: "budget", limit: 1, window: .lifetime)
                quota.isPerApp = true
                quota.isShadow = isShadow
                var chat = ActionSettings(name: "chat")
                chat.quotas = ["budget"]
                app.quotas = [quota]
                app.actions = [chat]
                app.policy.enforcePercent = 0
                app.policy.failsOpen = true
            }
            let http = AppRequest(method: Array("GET".utf8), path: Array("/chat".utf8), body: .unseen)
            for (wasShed, isPathCut) in [(false, false), (true, false), (true, true)] {
                var request = CheckRequest(app: "shop", subject: nil, action: "chat", http: http, headers: AppHeaders())
                request.wasShed = wasShed
                request.isPathCut = isPathCut
                var response: CheckResponse?
                try backend.service.check(request, for: .test) { response = try? $0.get() }
                #expect(response?.verdict?.reason == .overloaded && response?.answer == (isShadow ? nil : .denial))
            }
        }
    }
}
