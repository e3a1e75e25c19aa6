import AttestCrypto
import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport
import FoundationEssentials

/// One app's quotas on one lane. It charges and settles, and counts both for the metrics.
final class AppQuotas {
    typealias Completion = (Result<SpendResponse, StoreUnavailable>) -> Void

    /// An action that has quotas.
    final class Action {
        let meter: QuotaMeter
        let cost: UInt64
        let fingerprints: [UInt8]
        let hasQuotaOfApp: Bool
        let hasQuotaOfSubject: Bool
        /// False if all of its quotas are in shadow mode.
        let isLimited: Bool

        init(_ meter: QuotaMeter, cost: UInt64) {
            self.meter = meter
            self.cost = cost
            fingerprints = meter.quotas.flatMap(\.fingerprint)
            hasQuotaOfApp = meter.quotas.contains(where: \.isPerApp)
            hasQuotaOfSubject = !meter.quotas.allSatisfy(\.isPerApp)
            isLimited = !meter.quotas.allSatisfy(\.isShadow)
        }
    }

    /// The quotas that all subjects share, as they last stood. They are read for the metrics alone.
    private(set) var budgets: [Quota] = []
    private let settings: [QuotaSettings]
    private let actions: [String: Action]
    private let store: QuotaStore
    private let tally: Tally
    private let lane: LaneContext
    /// Each lane starts at random, so that no two charges of one second have the same.
    private var serial = UInt64.random(in: 0 ... .max)
    private var prepared: (secret: [UInt8], key: HMACKey)?
    private var isReadingBudgets = false

    init(of app: AppSettings, store: QuotaStore, tally: Tally, on lane: LaneContext) {
        let metered = app.actions.filter { !$0.quotas.isEmpty }.map { action in
            let quotas = action.quotas.compactMap { name in app.quotas.first { $0.name == name } }
            let meter = QuotaMeter(quotas, in: store, refusesNothing: lane.server.isInEmergencyShadow)
            return (action.name, Action(meter, cost: action.cost))
        }
        actions = Dictionary(uniqueKeysWithValues: metered)
        settings = app.quotas
        self.store = store
        self.tally = tally
        self.lane = lane
    }

    /// Nil for an action without quotas.
    func action(named name: String) -> Action? {
        actions[name]
    }

    /// A cost of 0 is the action's own. It calls `completion` once, which may be before it returns.
    func spend(_ asked: UInt64, on action: Action, for subject: SubjectTag?, completion: @escaping Completion) {
        let cost = asked == 0 ? action.cost : asked
        action.meter.charge(cost, to: subject) { [self] reading in
            completion(reading.map { response(to: $0, cost: cost, on: action, for: subject) })
        }
    }

    /// Returns false if the charge had been settled before.
    func settle(_ text: [UInt8], at cost: UInt64) async throws(CallFailure) -> Bool {
        let secret = try await store.secret().settled().outcome.orUnavailable()
        guard let secret, let charge = Charge(text: text, under: key(of: secret)) else {
            throw .invalidArgument("charge: expected one of this app's, saw \(quoted(text, limit: 16))")
        }
        guard lane.clock.now.unixSeconds - charge.time <= Charge.lifetime else {
            throw .invalidArgument("charge: expected one of the past hour, saw an older one")
        }
        let quotas = settings.filter(charge.covers)
        // The mark outlasts the charge by far, since another server's clock may be behind.
        let settlement = store.settle(
            charge.id, by: Int(cost) - Int(charge.cost), in: quotas, of: charge.subject, chargedAt: charge.time,
            markFor: Charge.lifetime + 600)
        guard try await settlement.settled().outcome.orUnavailable() else { return false }
        for quota in quotas {
            tally.activity.charged[quota.name, default: 0] &+= cost - min(cost, charge.cost)
            tally.activity.refunded[quota.name, default: 0] &+= charge.cost - min(cost, charge.cost)
        }
        return true
    }

    /// It does not wait, so that a slow shard holds up no other background work.
    func refreshBudgets() {
        let shared = settings.filter(\.isPerApp)
        guard !shared.isEmpty, !isReadingBudgets else { return }
        isReadingBudgets = true
        lane.pool.loop.spawn { [self] in
            budgets = (try? await store.read(shared, of: .wholeApp).quotas) ?? budgets
            isReadingBudgets = false
        }
    }

    private func response(to reading: QuotaMeter.Reading, cost: UInt64, on action: Action, for subject: SubjectTag?)
        -> SpendResponse
    {
        var response = SpendResponse(allow: reading.wasCharged)
        response.quotas = reading.quotas
        response.exceeded = reading.quotas.filter { $0.remaining < cost }
        for quota in response.exceeded { tally.activity.exceeded[quota.name, default: 0] += 1 }
        guard reading.wasCharged else {
            response.retryAfter = Self.wait(for: cost, in: response.exceeded.filter { !$0.isShadow }, from: reading.at)
            return response
        }
        for index in response.quotas.indices {
            response.quotas[index].used += cost
            tally.activity.charged[response.quotas[index].name, default: 0] &+= cost
        }
        serial &+= 1
        let charge = Charge(
            time: reading.at.unixSeconds, serial: serial, cost: cost, subject: subject ?? .wholeApp,
            fingerprints: action.fingerprints)
        response.charge = charge.text(under: key(of: reading.secret))
        return response
    }

    /// Until the last of them resets. It is nil if one never does, or is too small for the cost even then.
    private static func wait(for cost: UInt64, in quotas: [Quota], from now: Date) -> Duration? {
        let resets = quotas.compactMap { $0.limit >= cost ? $0.span.end : nil }
        guard resets.count == quotas.count, let last = resets.max() else { return nil }
        return .milliseconds(Int64(last) * 1000 - now.unixMilliseconds)
    }

    private func key(of secret: [UInt8]) -> HMACKey {
        if let prepared, prepared.secret == secret { return prepared.key }
        let key = HMACKey(secret)
        prepared = (secret, key)
        return key
    }
}
