import AttestModel
import AttestSimulator
import AttestStore
import AttestTestSupport
import AttestVerifier
import FoundationEssentials
import Testing

@testable import AttestService

/// The order of an assertion's failures, without Redis or a worker.
@Suite struct AssertionVerdictTests {
    enum Record { case cached, usable, missing, revoked, anothers, blocked, unreadable, foundAfterwards }
    enum Signature { case holds, forged, malformed, unchecked }
    enum Challenge { case live, dead, ended, unreadable }

    struct Row: Sendable {
        let record: Record
        let signature: Signature
        let challenge: Challenge
        let counter: CounterStep.Outcome?
        let expected: Reason

        init(
            _ record: Record, _ signature: Signature, _ challenge: Challenge, _ counter: CounterStep.Outcome?,
            is expected: Reason
        ) {
            self.record = record
            self.signature = signature
            self.challenge = challenge
            self.counter = counter
            self.expected = expected
        }
    }

    static let outage = StoreUnavailable("no answer")
    static let rows = [
        Row(.cached, .holds, .live, .accepted(risk: nil), is: .ok),
        Row(.usable, .holds, .live, .accepted(risk: nil), is: .ok),
        // Junk comes first, and then whatever is wrong with the key.
        Row(.unreadable, .malformed, .live, nil, is: .malformed),
        Row(.revoked, .malformed, .live, nil, is: .malformed),
        Row(.unreadable, .unchecked, .live, nil, is: .storeUnavailable),
        Row(.missing, .unchecked, .live, nil, is: .keyUnknown),
        Row(.revoked, .forged, .live, nil, is: .keyRevoked),
        Row(.anothers, .forged, .live, nil, is: .subjectMismatch),
        Row(.blocked, .forged, .live, nil, is: .subjectBlocked),
        Row(.usable, .forged, .dead, nil, is: .signatureInvalid),
        // What the counter's step learns of the key outranks the challenge.
        Row(.cached, .holds, .dead, .keyRevoked, is: .keyRevoked),
        Row(.cached, .holds, .dead, .subjectBlocked, is: .subjectBlocked),
        Row(.usable, .holds, .dead, .keyGone, is: .keyUnknown),
        Row(.foundAfterwards, .holds, .live, .keyGone, is: .storeUnavailable),
        // The challenge outranks the counter, and a refusal that is certain outranks an outage.
        Row(.cached, .holds, .dead, .replayed(highest: 9), is: .challengeUnknown),
        Row(.cached, .holds, .dead, .unknown(outage), is: .challengeUnknown),
        Row(.cached, .holds, .unreadable, .replayed(highest: 9), is: .counterReplayed),
        Row(.cached, .holds, .unreadable, .rateLimited(wait: .seconds(1)), is: .rateLimited),
        Row(.cached, .holds, .unreadable, .accepted(risk: nil), is: .storeUnavailable),
        Row(.cached, .holds, .live, .unknown(outage), is: .storeUnavailable),
        // An ended era excuses nothing else.
        Row(.cached, .holds, .ended, .accepted(risk: nil), is: .storeChanged),
        Row(.cached, .holds, .ended, .subjectBlocked, is: .subjectBlocked),
        Row(.cached, .holds, .ended, .replayed(highest: 9), is: .counterReplayed),
        Row(.usable, .forged, .ended, nil, is: .signatureInvalid),
    ]

    @Test(arguments: rows) func theFirstFailureWins(row: Row) throws {
        let facts = try facts(of: row)
        do throws(Unverified) {
            _ = try facts.verdict()
            #expect(row.expected == .ok)
        } catch .rateLimited {
            #expect(row.expected == .rateLimited)
        } catch .outage {
            #expect(row.expected == .storeUnavailable)
        } catch .storeChanged {
            #expect(row.expected == .storeChanged)
        } catch {
            #expect(row.expected == error.reason)
        }
    }

    private func facts(of row: Row) throws -> AssertionFacts {
        var device = makeDevice(.macOS27)
        let rules = AppRules(AppSettings(name: "shop", appID: testAppID))
        let claim = AssertionFacts.Claim(
            keyID: device.publicKey.id, subject: try makeSubject(), challenge: bytes("challenge"), rules: rules,
            assertionsPerMinute: 60)
        let verified = try rules.verifier.verify(
            Assertion(bytes: device.assert(claim.challenge)), by: device.publicKey,
            over: ClientData(claim.challenge, containing: claim.challenge), after: 0)

        let facts = AssertionFacts(claim: claim, key: try key(row.record, of: device.publicKey, by: claim.subject))
        facts.counter = row.counter
        facts.signature =
            switch row.signature {
            case .holds: .success(verified)
            case .forged: .failure(.refused(.signatureInvalid, detail: ""))
            case .malformed: .failure(.refused(.malformed, detail: ""))
            case .unchecked: nil
            }
        facts.challenge =
            switch row.challenge {
            case .live: .live
            case .dead: .invalid
            case .ended: .ended(at: Date())
            case .unreadable: .unknown(Self.outage)
            }
        return facts
    }

    private func key(_ record: Record, of publicKey: PublicKey, by subject: Subject) throws -> AssertionFacts.Key {
        let owner = record == .anothers ? try makeSubject() : subject
        var key = EnrolledKey(publicKey: publicKey, subject: owner, attestedAt: Date())
        key.isRevoked = record == .revoked
        key.isBlocked = record == .blocked
        return switch record {
        case .cached: .cached(publicKey)
        case .missing: .readFirst(.success(nil))
        case .unreadable: .readFirst(.failure(Self.outage))
        case .foundAfterwards: .readAfterwards(.success(key))
        case .usable, .revoked, .anothers, .blocked: .readFirst(.success(key))
        }
    }
}
