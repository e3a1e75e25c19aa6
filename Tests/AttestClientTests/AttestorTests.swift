import AttestAPI
import AttestModel
import AttestService
import AttestSimulatedPhone
import AttestSimulator
import AttestSupport
import FoundationEssentials
import Testing

@testable import AttestClient

private func denial(_ action: AttestVerdict.Action, retryAfter: TimeInterval? = nil, next: String? = nil)
    -> AttestVerdict
{
    AttestVerdict(
        verified: false, allow: false, clientAction: action.rawValue, retryAfter: retryAfter, nextChallenge: next)
}

// In turn, because starting and stopping a server blocks a thread.
@Suite(.serialized) struct AttestorTests {
    @Test func concurrentRequestsEnrolOnceAndArriveInOrder() async throws {
        try await World.run { world, attestor throws in
            let reasons = try await withThrowingTaskGroup { group in
                for _ in 0..<30 { group.addTask { try await world.pay(with: attestor) } }
                return try await group.reduce([], +)
            }
            #expect(reasons == Array(repeating: .ok, count: 30))
            #expect(try await world.pay(with: world.launch()) == [.ok])
            #expect(world.attestedKeys.count == 1)
        }
    }

    @Test func whileAppleIsDownItBacksOffAndKeepsTheKeyAndHash() async throws {
        try await World.run { world, attestor throws in
            world.phone.state.withLock { $0.attestationErrors = [.serverUnavailable, .serverUnavailable] }
            try await world.setPolicy(admit: 100, enforce: 0)
            for _ in 0..<2 {
                for _ in 0..<3 { #expect(try await world.pay(with: world.launch()) == [.noProof]) }
                world.pass(4)
            }
            #expect(try await world.pay(with: attestor) == [.ok])
            let calls = world.phone.state.withLock { $0.attestationCalls }
            #expect(calls.count == 3 && calls.allSatisfy { $0 == calls[0] })
        }
    }

    @Test func aDeniedRequestEndsTheRolloutsBackOffAndNeverApples() async throws {
        try await World.run { world, attestor throws in
            try await world.setPolicy(admit: 0, enforce: 0)
            #expect(try await world.pay(with: attestor) == [.noProof])
            try await world.setPolicy(admit: 100, enforce: 100)
            world.phone.state.withLock { $0.attestationErrors = Array(repeating: .serverUnavailable, count: 9) }
            for _ in 0..<20 { #expect(try await world.pay(with: world.launch()) == [.noProof]) }
            #expect((3...6).contains(world.attestedKeys.count))
            #expect(world.conditions.withLock { $0.events.last } == .deniedForNow)
            world.phone.state.withLock { $0.attestationErrors = [] }
            world.pass(3600)
            #expect(try await world.pay(with: world.launch()) == [.ok])
        }
    }

    @Test func anyOtherAttestationErrorCostsTheKey() async throws {
        try await World.run { world, attestor throws in
            world.phone.state.withLock { $0.attestationErrors = [.unknownSystemFailure] }
            #expect(await !attestor.enrolIfNeeded())
            world.pass(2)
            #expect(await attestor.enrolIfNeeded())
            #expect(Set(world.attestedKeys).count == 2)
        }
    }

    @Test func aLostAnswerIsRecoveredAfterARelaunch() async throws {
        try await World.run { world, attestor throws in
            world.conditions.withLock { $0.losesNextEnrolmentAnswer = true }
            #expect(await !attestor.enrolIfNeeded())
            world.pass(2)
            #expect(try await world.pay(with: world.launch()) == [.ok])
            #expect(world.conditions.withLock { $0.reasons } == [.ok, .keyAlreadyRegistered])
            #expect(world.attestedKeys.count == 1)
        }
    }

    @Test func aKeyThatIsGoneOnEitherSideIsReplaced() async throws {
        try await World.run { world, attestor in
            await attestor.enrolIfNeeded()
            world.phone.state.withLock { $0.loseKeys() }
            #expect(try await world.pay(with: attestor) == [.ok])
            try await world.eraseSubject()
            world.pass(60)
            #expect(try await world.pay(with: attestor) == [.keyUnknown, .ok])
        }
    }

    @Test func theOldKeyStaysUntilANewOneIsAdmittedAndAServedRequestIsNotRepeated() async throws {
        try await World.run { world, attestor in
            await attestor.enrolIfNeeded()
            try await world.eraseSubject()
            try await world.setPolicy(admit: 0, enforce: 0)
            for _ in 0..<2 { #expect(try await world.pay(with: attestor) == [.keyUnknown]) }
            try await world.setPolicy(admit: 100, enforce: 0)
            #expect(try await world.pay(with: attestor) == [.keyUnknown])
            world.pass(3601)
            #expect(try await world.pay(with: attestor) == [.ok])
            #expect(world.attestedKeys.count == 2)
        }
    }

    @Test func aBackendThatAlwaysWantsANewKeyGetsAFewADay() async throws {
        try await World.run { world, _ in
            world.conditions.withLock { $0.forcedVerdict = denial(.newKey) }
            for _ in 0..<144 {
                let attempts = try await world.pay(with: world.launch())
                #expect(attempts.count <= 2)
                world.pass(600)
            }
            #expect(world.attestedKeys.count == 8)
        }
    }

    @Test(arguments: [
        (denial(.newChallenge), 2), (denial(.retryLater, retryAfter: 0.01), 2),
        (denial(.retryLater, retryAfter: 60), 1),
        (denial(.nothing), 1), (AttestVerdict(verified: false, allow: false, clientAction: "A_LATER_ONE"), 1),
    ])
    func aDenialIsCuredOnceAtMost(verdict: AttestVerdict, attempts: Int) async throws {
        try await World.run { world, attestor throws in
            world.conditions.withLock { $0.forcedVerdict = verdict }
            #expect(try await world.pay(with: attestor, isSafeToRepeat: true) == Array(repeating: .ok, count: attempts))
            #expect(try await world.pay(with: attestor) == [.ok])
        }
    }

    @Test func aSpareChallengeIsUsedOnlyWhileItIsFresh() async throws {
        try await World.run { world, attestor in
            for (age, expected) in [(0.0, [Reason.challengeUnknown, .ok]), (61, [.ok])] {
                world.conditions.withLock { $0.forcedVerdict = denial(.nothing, next: "stale") }
                _ = try await world.pay(with: attestor)
                world.conditions.withLock { $0.forcedVerdict = nil }
                world.pass(age)
                #expect(try await world.pay(with: attestor, isSafeToRepeat: true) == expected)
            }
        }
    }

    @Test func aPaymentWhoseCopyIsDeniedIsNotSentAgain() async throws {
        try await World.run { world, attestor in
            let reasons = Locked<[Reason]>([])
            try await attestor.send(SignedRequest(method: "POST", path: "/pay")) { proof in
                let original = try await world.check(proof)
                let copy = try await world.check(proof)
                reasons.withLock { $0 += [original.0, copy.0] }
                return ((), copy.1)
            }
            #expect(reasons.withLock { $0 } == [.ok, .challengeUnknown])
        }
    }

    @Test func aDeadKeyIsReplacedAfterThreeFailuresAcrossLaunches() async throws {
        try await World.run { world, attestor throws in
            await attestor.enrolIfNeeded()
            let dead = Set(world.attestedKeys)
            world.phone.state.withLock { $0.deadKeys = dead }
            for expected in [[Reason.noProof, .noProof], [.ok], [.ok]] {
                #expect(try await world.pay(with: world.launch()) == expected)
            }
            #expect(world.attestedKeys.count == 2)
        }
    }

    @Test func aTesterWhoReinstallsNeverWaitsAndADeviceThatKeepsNoKeyDoes() async throws {
        try await World.run { world, _ throws in
            for _ in 0..<6 {
                world.phone.state.withLock { $0.loseKeys() }
                #expect(try await world.pay(with: world.launch()) == [.ok])
            }
            world.phone.state.withLock { state in
                state.loseKeys()
                state.keepsKeys = false
            }
            try await world.setPolicy(admit: 100, enforce: 0)
            for _ in 0..<6 { #expect(try await world.pay(with: world.launch()) == [.noProof]) }
            #expect(world.attestedKeys.count <= 6 + 4)
        }
    }

    @Test func aPauseReachesAThrottledDeviceAndAnExpiredChallengeIsDropped() async throws {
        try await World.run { world, attestor in
            world.phone.state.withLock { $0.attestationErrors = [.serverUnavailable] }
            await attestor.enrolIfNeeded()
            try await world.setPolicy(admit: 0, enforce: 0)
            for _ in 0..<12 {
                world.pass(600)
                #expect(await !attestor.enrolIfNeeded())
            }
            #expect(world.attestedKeys.count == 1)
            try await world.setPolicy(admit: 100, enforce: 0)
            world.pass(3601)
            #expect(await attestor.enrolIfNeeded())
            #expect(Set(world.phone.state.withLock { $0.attestationCalls.map(\.hash) }).count == 2)
        }
    }

    @Test func aWaitingRequestCanBeCancelledAndTransmitMayUseTheAttestor() async throws {
        try await World.run { world, attestor in
            let inner = try await attestor.send(SignedRequest(method: "GET", path: "/")) { _ in
                let waiting = Task.detached { try await world.pay(with: attestor) }
                let inner = try await world.pay(with: attestor)
                waiting.cancel()
                await #expect(throws: CancellationError.self) { try await waiting.value }
                return (inner, nil)
            }
            #expect(inner == [.ok])
        }
    }

    @Test func withoutAChallengeTheAppLearnsOfTheOutageAndRequestsDoNotQueue() async throws {
        try await World.run { world, attestor in
            world.conditions.withLock { $0.hasNoChallenges = true }
            let inner = try await attestor.send(SignedRequest(method: "GET", path: "/")) { _ in
                (try await Task.detached { try await world.pay(with: attestor) }.value, nil)
            }
            #expect(inner == [.noProof, .noProof])
            #expect(world.conditions.withLock { $0.events }.prefix(3) == [.enrolled, .outage, .sentWithoutProof])
        }
    }

    @Test func withoutAppAttestOrItsKeychainARequestStillGoesOut() async throws {
        try await World.run { world, attestor in
            await world.launch().enrolIfNeeded()
            world.phone.state.withLock { $0.isLocked = true }
            #expect(try await world.pay(with: attestor) == [.noProof])
            world.phone.state.withLock { $0.isLocked = false }
            #expect(try await world.pay(with: attestor) == [.ok])
            #expect(world.attestedKeys.count == 1)

            world.phone.state.withLock { $0.isSupported = false }
            let headers = try await attestor.send(SignedRequest(method: "GET", path: "/")) { ($0.headers, nil) }
            #expect(
                headers == ["App-Attest-Unsupported": "1", "Device-Check-Token": simulatedDeviceToken(of: "phone")])
        }
    }
}

/// Shipped apps have these for good, so they may never change.
@Suite struct FrozenFormatTests {
    @Test func theSignedText() throws {
        let request = try SignedRequest(method: "post", path: "/pay?to=a%20b", body: Data("abc".utf8))
        let hash = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
        #expect(request.clientData(challenge: "C") == Data("attestd-v1\nC\nPOST\n/pay?to=a%20b\n\(hash)".utf8))
        #expect(request.clientData(challenge: "C\nGET") == nil)
        for path in ["/a\n/b", "/é", "a", ""] {
            #expect(throws: SignedRequest.Invalid.self) { try SignedRequest(method: "GET", path: path) }
        }
    }

    @Test func theStoredState() {
        let stored = """
            {"format":1,"keyID":"K","isReplacementDue":true,"keysMade":1,"lastKeyMadeAt":5,"setbacks":0,"restsUntil":9,
             "candidate":{"keyID":"L","challenge":"C","attestation":"AQ=="}}
            """
        let state = KeyState(stored: Data(stored.utf8))
        #expect(
            state?.keyID == "K"
                && state?.candidate == KeyState.Candidate(keyID: "L", challenge: "C", attestation: Data([1])))
        #expect(KeyState(stored: Data(#"{"format":2}"#.utf8)) == nil)
        #expect(KeyState(stored: Data("junk".utf8)) == KeyState(stored: nil))
    }

    /// An `Attestor` sends no tokens, and a new case would break an app's exhaustive switch.
    @Test func theActionsAreTheContractsButForThoseOfTokens() {
        let unknown = AttestModel.Advice.allCases.filter {
            AttestVerdict.Action(rawValue: "CLIENT_ACTION_" + $0.name) == nil
        }
        #expect(unknown == [.newToken, .signRequest])
    }
}
