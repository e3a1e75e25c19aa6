import AttestSimulatedPhone
import AttestSupport
import AttestTestSupport
import Foundation
import FoundationNetworking
import Testing

@testable import AttestClient

extension SessionTests {
    @Test(arguments: try SharedCase.all()) func itPassesTheCase(shared: SharedCase) async throws {
        try await Gateway.run(counterWindow: shared.counterWindow ?? 64) { gateway, _ in
            var run = CaseRun(gateway)
            for (number, step) in shared.steps.enumerated() {
                try await run.take(step, "step \(number + 1)")
            }
            run.rules.withLock { $0 = [:] }
        }
    }
}

private struct CaseRun {
    let rules = Locked<[String: SharedCase.Rule]>([:])
    private let gateway: Gateway
    private var session: AttestedSession
    private var underWay: [Task<Void, Never>] = []

    init(_ gateway: Gateway) {
        self.gateway = gateway
        session = Self.launch(on: gateway, timeout: nil)
        gateway.use(Self.network(with: rules))
    }

    mutating func take(_ step: SharedCase.Step, _ place: Comment) async throws {
        if let line = step.send {
            let tasks = (0..<(step.times ?? 1)).map { _ in send(line, step, place) }
            if step.background == true { underWay += tasks } else { for task in tasks { await task.value } }
        }
        if step.join == true { for task in underWay { await task.value } }
        if let network = step.network { rules.withLock { $0 = network } }
        if let mishap = step.phone { suffer(mishap) }
        if let seconds = step.pass { gateway.record.withLock { $0.clock += seconds } }
        if let launch = step.relaunch { session = Self.launch(on: gateway, timeout: launch.timeout) }
        try await check(step, place)
    }

    private func check(_ step: SharedCase.Step, _ place: Comment) async throws {
        if let counts = step.sent {
            try await eventually { counts.allSatisfy { gateway.count(of: $0.key) >= $0.value } }
            // A request that should not be sent gets time to show.
            try await sleep(seconds: 0.05)
            for (name, count) in counts { #expect(gateway.count(of: name) == count, place) }
        }
        if let attested = step.attested {
            let keys = gateway.phone.state.withLock { $0.attestationCalls.map(\.keyID) }
            #expect(attested == SharedCase.Attestations(calls: keys.count, keys: Set(keys).count), place)
        }
        if let events = step.events {
            #expect(gateway.record.withLock { $0.events }.suffix(events.count).map(\.description) == events, place)
        }
        if let name = step.targetOf {
            let request = try #require(gateway.record.withLock { $0.sent.last { $0.url?.lastPathComponent == name } })
            #expect(request.url?.absoluteString.hasSuffix(try #require(step.is)) == true, place)
        }
        if let name = step.installationOf {
            let request = try #require(gateway.record.withLock { $0.sent.last { $0.url?.lastPathComponent == name } })
            let shown = try #require(await session.installationID())
            #expect(request.value(forHTTPHeaderField: "App-Attest-Installation") == shown, place)
        }
        if let name = step.headersOf {
            let request = try #require(gateway.record.withLock { $0.sent.last { $0.url?.lastPathComponent == name } })
            let names = (request.allHTTPHeaderFields ?? [:]).keys.map { $0.lowercased() }
            #expect(names.filter { $0.hasPrefix("app-attest-") || $0 == "x-session" }.sorted() == step.are, place)
        }
    }

    private func send(_ line: String, _ step: SharedCase.Step, _ place: Comment) -> Task<Void, Never> {
        let words = line.split(separator: " ").map(String.init)
        let request = Gateway.request(words[0], words[1], body: step.bytes.map { String(repeating: "x", count: $0) })
        return Task { [session] in
            let reply = try? await session.data(
                for: request, proof: step.proof == "assertion" ? .assertion : .token,
                isSafeToRepeat: step.safeToRepeat == true)
            let result = (reply?.1 as? HTTPURLResponse)?.value(forHTTPHeaderField: "App-Attest-Result")
            #expect(result ?? "error" == step.result, place)
            let wait = (reply?.1 as? HTTPURLResponse)?.value(forHTTPHeaderField: "Retry-After")
            if let isTemporary = step.isTemporary { #expect((wait != nil) == isTemporary, place) }
        }
    }

    private func suffer(_ mishap: SharedCase.Mishap) {
        gateway.phone.state.withLock { phone in
            switch mishap {
            case .meetsAppleDown: phone.attestationErrors = [.serverUnavailable]
            case .failsAttestation: phone.attestationErrors = [.unknownSystemFailure]
            case .losesKeys: phone.loseKeys()
            case .killsKey: phone.deadKeys = Set(phone.attestationCalls.map(\.keyID))
            case .locks: phone.isLocked = true
            case .unlocks: phone.isLocked = false
            case .isUnsupported: phone.isSupported = false
            }
        }
    }

    private static func launch(on gateway: Gateway, timeout: TimeInterval?) -> AttestedSession {
        gateway.launch(timeout: timeout ?? 60) { $0.headers = { ["X-Session": "secret"] } }
    }

    private static func network(with rules: Locked<[String: SharedCase.Rule]>) -> Gateway.Network {
        { request, deliver in
            let name = request.url?.lastPathComponent ?? ""
            while rules.withLock({ $0[name]?.fate == .hold }) { try await sleep(seconds: 0.005) }
            guard let rule = rules.withLock({ $0[name] }) else { return try await deliver(request) }
            if rule.fate == .cached, request.cachePolicy == .reloadIgnoringLocalCacheData {
                return try await deliver(request)
            }
            if let status = rule.status {
                return Gateway.reply(
                    status, rule.headers?.mapValues { $0.replacing("ORIGIN", with: "https://api.example") } ?? [:])
            }
            _ = try await deliver(request)
            guard rule.fate == .copy else { throw URLError(.networkConnectionLost) }
            return try await deliver(request)
        }
    }
}
