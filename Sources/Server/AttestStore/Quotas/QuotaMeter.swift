import AttestCrypto
package import AttestModel
import AttestNetworking
import AttestRedis
import AttestSupport
package import FoundationEssentials

/// One action's quotas, on one loop. The requests of one turn go to Redis as one script.
package final class QuotaMeter {
    package struct Reading {
        package let wasCharged: Bool
        /// Those that apply to the request, as they stood before it.
        package let quotas: [Quota]
        package let at: Date
        /// The app's key for its charges, which all servers find in Redis.
        package let secret: [UInt8]
    }

    package typealias Completion = (Result<Reading, StoreUnavailable>) -> Void

    private struct Request {
        let subject: SubjectTag?
        let cost: UInt64
        let completion: Completion
    }

    /// All that stays the same until one of the windows ends.
    private struct Plan {
        let spans: [QuotaWindow.Span]
        let keysOfApp: [[UInt8]]
        let tablesOfSubjects: [QuotaTable]
        let json: [UInt8]

        func holds(at time: Int) -> Bool {
            spans.allSatisfy { $0.start <= time && time < $0.end ?? .max }
        }
    }

    /// Redis serves nobody else while a script runs, and a larger batch would save nothing.
    private static let maxBatchSize = 64

    package let quotas: [QuotaSettings]
    private let store: QuotaStore
    private let refusesNothing: Bool
    private let spareSecret = secureRandomBytes(32)
    private var plan: Plan?
    private var gathered: [Request] = []

    package init(_ quotas: [QuotaSettings], in store: QuotaStore, refusesNothing: Bool) {
        self.quotas = quotas
        self.store = store
        self.refusesNothing = refusesNothing
    }

    /// Without a subject, only the app's quotas apply. It calls `completion` once, which may be before it returns.
    package func charge(_ cost: UInt64, to subject: SubjectTag?, completion: @escaping Completion) {
        if gathered.isEmpty { store.redis.loop.atEndOfTurn(sendGathered) }
        gathered.append(Request(subject: subject, cost: cost, completion: completion))
        if gathered.count == Self.maxBatchSize { sendGathered() }
    }

    private func sendGathered() {
        let batch = gathered
        guard !batch.isEmpty else { return }
        gathered = []
        gathered.reserveCapacity(batch.count)
        let now = store.clock.now
        let plan = currentPlan(at: now.unixSeconds)
        let answer = StoreOperation(store.redis.send(command(for: batch, under: plan, at: now).durable())) {
            (reply) throws(StoreUnavailable) in try reply.strings()
        }
        answer.whenSettled { [self] in
            switch answer.outcome {
            case .success(let parts):
                var replies = (parts.last ?? [])[...]
                for request in batch {
                    request.completion(read(&replies, for: request, under: plan, at: now, secret: parts.first ?? []))
                }
            case .failure(let outage):
                for request in batch { request.completion(.failure(outage)) }
            }
        }
    }

    private func command(for batch: [Request], under plan: Plan, at now: Date) -> RedisCommand {
        let keyCount = 1 + plan.keysOfApp.count + plan.tablesOfSubjects.count * batch.count { $0.subject != nil }
        var command = RedisCommand(.spend, keyCount: keyCount).adding(store.nameOfSecret).adding(each: plan.keysOfApp)
        var name: [UInt8] = []
        for case let subject? in batch.lazy.map(\.subject) {
            for table in plan.tablesOfSubjects {
                table.write(nameOfHash: QuotaTable.hashNumber(of: subject), to: &name)
                command = command.adding(name)
            }
        }
        command = command.adding(plan.json).adding(Int(now.unixMilliseconds)).adding(spareSecret)
        for request in batch { command = command.adding(Int(request.cost)).adding(request.subject?.bytes ?? []) }
        return command
    }

    /// Takes the request's reply from the front.
    private func read(
        _ replies: inout ArraySlice<UInt8>, for request: Request, under plan: Plan, at now: Date, secret: [UInt8]
    )
        -> Result<Reading, StoreUnavailable>
    {
        let wasCharged = replies.takeNumber() == 1
        var standings: [Quota] = []
        standings.reserveCapacity(quotas.count)
        for index in quotas.indices where quotas[index].isPerApp || request.subject != nil {
            guard let limit = replies.takeNumber(), let used = replies.takeNumber() else {
                return .failure(StoreUnavailable("Redis gave too short a reply to a charge"))
            }
            standings.append(quotas[index].standing(limit: limit, used: used, during: plan.spans[index]))
        }
        return .success(Reading(wasCharged: wasCharged, quotas: standings, at: now, secret: secret))
    }

    private func currentPlan(at time: Int) -> Plan {
        if let plan, plan.holds(at: time) { return plan }
        let spans = quotas.map { $0.window.span(around: time) }
        let tables = zip(quotas, spans).map { (isPerApp: $0.isPerApp, table: store.table(of: $0, during: $1)) }
        let hasTiers = quotas.contains { !$0.tiers.isEmpty }
        let list = zip(quotas, spans).map(json).joined(separator: ",")
        let next = Plan(
            spans: spans, keysOfApp: tables.filter(\.isPerApp).map { $0.table.name(for: .wholeApp) },
            tablesOfSubjects: (hasTiers ? [store.tiers] : []) + tables.filter { !$0.isPerApp }.map(\.table),
            json: Array(#"{"hasTiers":\#(hasTiers),"quotas":[\#(list)]}"#.utf8))
        plan = next
        return next
    }

    private func json(of quota: QuotaSettings, during span: QuotaWindow.Span) -> String {
        let tiers = quota.tiers.map { "\(jsonString($0)):\($1)" }.joined(separator: ",")
        let expiry = QuotaTable.expiry(of: span).map { "\($0 * 1000)" } ?? "false"
        let refuses = !quota.isShadow && !refusesNothing
        return
            #"{"perApp":\#(quota.isPerApp),"limit":\#(quota.limit),"tiers":{\#(tiers)},"refuses":\#(refuses),"expiry":\#(expiry)}"#
    }
}

extension ArraySlice<UInt8> {
    fileprivate mutating func takeNumber() -> UInt64? {
        guard count >= 8 else { return nil }
        defer { removeFirst(8) }
        return withUnsafeBytes { UInt64(bigEndian: $0.loadUnaligned(as: UInt64.self)) }
    }
}
