import AttestAPI
import AttestGRPC
import AttestModel
import AttestSimulator
import AttestSupport

// The calls of the workloads that go through `Check`. They use the two actions that `serve --dev` has.
extension Population {
    private static let tokenUsesOfAnApp = 19
    /// So many keys take turns with their tokens, so that the first uses, which cost a signature check, are spread out.
    private static let keysAtATime = 64

    func checks(_ count: Int) async throws -> [PreparedCall] {
        let signs = plan.workload != .token
        let tokenUses =
            switch plan.workload {
            case .app: Self.tokenUsesOfAnApp
            case .token: plan.tokenUses
            default: 0
            }
        let callsOfAKey = tokenUses + (signs ? 1 : 0)
        let lines = takeTurns((count + callsOfAKey - 1) / callsOfAKey)
        // Fetching a token moves its key's counter, which would make a replay of an assertion that was signed earlier.
        let withTokens = tokenUses > 0 ? try await inBatches(lines, "fetching tokens", tokenCalls) : []
        let signed = signs ? try await inBatches(lines, "signing", signedCalls) : []

        var calls: [PreparedCall] = []
        for start in stride(from: 0, to: lines.count, by: Self.keysAtATime) {
            let group = start..<min(lines.count, start + Self.keysAtATime)
            if signs { calls += signed[group] }
            for _ in 0..<tokenUses { calls += withTokens[group] }
        }
        return Array(calls.prefix(count))
    }

    /// No key comes twice in a batch, and each signs once.
    private func inBatches(_ lines: [Int], _ label: String, _ prepare: ([Int]) async throws -> [PreparedCall])
        async throws -> [PreparedCall]
    {
        let progress = Progress(label, total: lines.count)
        var calls: [PreparedCall] = []
        while calls.count < lines.count {
            let batch = Array(lines[calls.count...].prefix(min(5000, users.count)))
            calls += try await prepare(batch)
            for line in batch { users[line].device.counter += 1 }
            progress.advance(by: batch.count)
        }
        return calls
    }

    private func signedCalls(of lines: [Int]) async throws -> [PreparedCall] {
        let batch = lines.map { users[$0] }
        let challenges = try await challenges(for: .assert, areReusable: true, of: batch)
        let encode = encoder
        return parallelMap(lines.count) { index in
            var app = batch[index].installation
            let request = app.request("POST", "/pay", action: "pay", body: Array(#"{"amount":10}"#.utf8))
            let signed = app.sign(request, challenge: String(decoding: challenges[index], as: UTF8.self))
            return PreparedCall(line: lines[index], request: encode(signed), expectation: .served)
        }
    }

    private func tokenCalls(of lines: [Int]) async throws -> [PreparedCall] {
        let batch = lines.map { users[$0] }
        let challenges = try await challenges(for: .assert, areReusable: true, of: batch)
        let exchanges = parallelMap(lines.count) { index in
            var user = batch[index]
            return AssertRequest(user.assertion(challenge: challenges[index]).proof, wantsToken: true)
        }
        let encode = encoder
        return try await fetch(lines.count) { index, channel in
            let response = try await AppAttestRPC.assert.call(exchanges[index], on: channel)
            guard let token = response.token else {
                throw ToolFailure("the server gave no token: \(escaped(response.verdict.detail))")
            }
            var request = batch[index].installation.request("GET", "/feed", action: "feed")
            request.headers.token = Array(token.text.utf8)
            return PreparedCall(line: lines[index], request: encode(request), expectation: .served)
        }
    }

    private var encoder: @Sendable (CheckRequest) -> [UInt8] {
        guard plan.front == .http else { return { $0.encoded } }
        return { [token = session.address.token] in HTTPLoad.question(about: $0, callerToken: token) }
    }
}
