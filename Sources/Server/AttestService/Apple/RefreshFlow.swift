import AttestHTTP
import AttestModel
import AttestNetworking
import AttestStore
import AttestVerifier
import FoundationEssentials

/// The stored receipt stays as it was.
enum RefreshFailure: Error {
    case noKey
    /// There is no receipt, or none that Apple will ever take.
    case nothingToRedeem(String)
    /// Apple refuses the receipt. A wrong `risk_url` has the same effect, so the key stays on the schedule.
    case receiptRefused(String)
    /// The answer is not Apple's, or does not verify.
    case badAnswer(String)
    case apple(AppleFailure)
    case outage(StoreUnavailable)

    fileprivate static func unverified(because detail: String) -> RefreshFailure {
        .badAnswer("Apple's receipt does not verify: \(detail)")
    }
}

/// One refresh of a key's risk metric, on demand or in the background.
struct RefreshFlow {
    /// The wait before the next attempt, when Apple's answer does not say how long to wait.
    static let retryWait = Duration.seconds(3600)

    /// Apple usually has no data for a key from this age on.
    private static let ageWithoutData: TimeInterval = 30 * 86400

    let app: App
    let apple: AppleClient

    /// Call before the keys are written, so that a crash between the two loses no refresh. The wait covers the write.
    static func scheduleFirstRefresh(of ids: [KeyID], in app: App) async throws(StoreUnavailable) {
        guard app.settings.refreshesInBackground else { return }
        try await values(of: ids.map { app.stores.refreshes.add($0, dueIn: .seconds(2)) })
    }

    /// Redeem the stored receipt, verify the new one on a worker, store it, and set the key's next turn.
    /// In the background there is no `call`.
    func refreshRisk(of id: KeyID, for call: CallLifetime?) async throws(RefreshFailure)
        -> RefreshOutcome
    {
        do {
            let (outcome, wait) = try await redeemReceipt(of: id, for: call)
            if let wait, app.settings.refreshesInBackground {
                _ = await app.stores.refreshes.move(id, toDueIn: max(wait, .zero) + .seconds(1)).settled()
            } else if wait == nil {
                _ = await app.stores.refreshes.remove(id).settled()
            }
            return outcome
        } catch let failure as AppleFailure {
            throw .apple(failure)
        } catch let outage as StoreUnavailable {
            throw .outage(outage)
        } catch {
            throw error as? RefreshFailure ?? .nothingToRedeem("the stored receipt is damaged: \(error)")
        }
    }

    /// Also returns the wait until the next refresh, or nil if there is to be none.
    private func redeemReceipt(of id: KeyID, for call: CallLifetime?) async throws
        -> (RefreshOutcome, wait: Duration?)
    {
        guard let key = try await app.stores.keys.find(id).value else { throw RefreshFailure.noKey }
        guard let stored = try await app.stores.keys.receipts.find(id) else {
            throw RefreshFailure.nothingToRedeem("key \(id) has no receipt, and Apple gives a metric only for one")
        }
        let payload = try Receipt(stored).payload
        if let wait = wait(until: payload.notBefore), wait > .zero {
            return (RefreshOutcome(result: .tooEarly, risk: key.risk), wait)
        }
        if call == nil, let left = wait(until: payload.expiresAt), left < .zero {
            throw RefreshFailure.nothingToRedeem("the receipt has expired")
        }
        switch try await apple.redeem(stored, for: call) {
        case .tooEarly:
            return (RefreshOutcome(result: .tooEarly, risk: key.risk), Self.retryWait)
        case .noData:
            return (RefreshOutcome(result: .noData, risk: key.risk), nil)
        case .notFound:
            // Taking every 404 for Apple's would let a wrong URL empty the whole schedule.
            let age = app.lane.verificationDate.timeIntervalSince(payload.certificate.notBefore)
            guard age >= Self.ageWithoutData else {
                throw RefreshFailure.badAnswer(
                    "\(apple.settings.riskOrigin) answers 404 for a recent key, and not as Apple does; check risk_url")
            }
            return (RefreshOutcome(result: .noData, risk: key.risk), nil)
        case .receiptRefused(let words):
            throw RefreshFailure.receiptRefused(
                "Apple refuses the receipt (\(words)); is it, or risk_url, of another environment?")
        case .receipt(let bytes):
            let (receipt, risk) = try await verify(refreshed: bytes, of: key.publicKey)
            guard let key = try await app.stores.keys.receipts.replace(of: id, with: receipt, reporting: risk) else {
                throw RefreshFailure.noKey
            }
            return (
                RefreshOutcome(result: .refreshed, risk: key.risk), wait(until: receipt.notBefore) ?? .seconds(86400)
            )
        }
    }

    private func verify(refreshed bytes: [UInt8], of key: PublicKey) async throws(RefreshFailure)
        -> (VerifiedReceipt, Risk)
    {
        let now = app.lane.verificationDate
        // This goes on if the caller has gone. Apple has taken the old receipt, so the new one is worth keeping.
        let receipt: VerifiedReceipt
        do {
            receipt = try await app.lane.pool.run(.heavy, for: CallLifetime()) {
                [rules = app.rules] () throws(Unverified) in
                try checking { () throws(Rejection) in try rules.verifier.verify(Receipt(bytes), of: key, at: now) }
            }
        } catch {
            guard case .refused(_, let detail) = error else { throw .unverified(because: "it was not checked") }
            throw .unverified(because: detail)
        }
        guard let risk = Risk(in: receipt) else { throw .unverified(because: "risk metric: expected one, saw none") }
        return (receipt, risk)
    }

    private func wait(until date: Date?) -> Duration? {
        date.map { .seconds($0.timeIntervalSince(app.lane.verificationDate)) }
    }
}
