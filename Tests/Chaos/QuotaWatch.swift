import AttestAPI
import AttestGRPC
import AttestModel
import AttestNetworking

/// Asks all servers at once for more than the quotas have, and counts what is allowed while Redis keeps its writes.
final class QuotaWatch {
    static let limitOfSubject = 10
    static let limitOfApp = 100

    /// It is nil during a fault that can make Redis forget, and has a new number after each.
    private var period: Int? = 0
    private var periods = 0
    private var allowed: [String: Int] = [:]
    private var isStopped = false
    private let fleet: Fleet
    private let history: History

    init(on fleet: Fleet, reportingTo history: History) {
        self.fleet = fleet
        self.history = history
    }

    func pause() {
        period = nil
    }

    func resume() {
        guard period == nil else { return }
        periods += 1
        period = periods
    }

    func stop() {
        isStopped = true
    }

    /// With `isPlanted`, each subject has a tier that the watch does not know of.
    func run(isPlanted: Bool) async throws {
        while !isStopped {
            let subject = try Subject(Array("spender-\(UInt64.random(in: 0...(.max)))".utf8))
            if isPlanted {
                let tier = SetTierRequest(
                    app: Fleet.strictApp, subject: subject, tier: Tier(name: "plus", until: nil), note: "")
                _ = try? await QuotaRPC.setTier.call(tier, on: fleet.channels[0])
            }
            try await fleet.loop.concurrently(6) { task in
                for _ in 0..<4 {
                    await self.spend(as: subject, on: self.fleet.channels[task % self.fleet.channels.count])
                }
            }
            await fleet.loop.sleep(for: .milliseconds(30))
        }
    }

    private func spend(as subject: Subject, on channel: GRPCChannel) async {
        let askedIn = period
        let request = SpendRequest(app: Fleet.strictApp, subject: subject, action: "chat", cost: 0)
        guard let response = try? await QuotaRPC.spend.call(request, on: channel) else { return }
        history.count(response.allow ? "charges" : "refused charges")
        guard response.allow, let askedIn, askedIn == period else { return }
        for quota in response.quotas {
            let count = "\(quota.isPerApp ? "the window to \(quota.span.end ?? 0)" : subject.text) in period \(askedIn)"
            allowed[count, default: 0] += 1
            if allowed[count, default: 0] > (quota.isPerApp ? Self.limitOfApp : Self.limitOfSubject) {
                history.report(.quotaOverspent, count)
            }
        }
    }
}
