import AttestModel
import AttestNetworking
import AttestRedis
import AttestTestSupport
import Testing

@testable import AttestService

/// What anonymous requests can make Redis keep, and what an idle server costs it.
@Suite struct JunkTests {
    private func send(_ versions: [String], to backend: Backend) async throws {
        for version in versions {
            var headers = AppHeaders()
            headers.client = bytes(version)
            _ = try await backend.check("GET", "/", headers).value
        }
        await backend.apps.flush()
    }

    private func memoryOfNames(matching pattern: String, in redis: LiveRedis) async throws -> [Int64] {
        var sizes: [Int64] = []
        for name in try await redis.names(matching: pattern) {
            sizes.append(try await redis.run("MEMORY", "USAGE", name, "SAMPLES", "0").wholeNumber ?? .max)
        }
        return sizes
    }

    @Test func inventedVersionsTakeLittleRoomAndHideNoBusyOne() async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis)
            for round in 0..<5 {
                let invented = (0..<1000).map { String(repeating: "x", count: 56) + "\(round).\($0)" }
                try await send(invented + repeatElement("5.2", count: 20), to: backend)
            }
            let request = GetStatsRequest(
                app: "shop", window: .seconds(300), isByAction: false, isByClientVersion: true)
            let rows = try await backend.rollout.stats(request, for: .test).outcomes
            #expect(rows.map(\.count).reduce(0, +) == 5100)
            #expect(rows.first { $0.labels.clientVersion == "5.2" }?.count ?? 0 >= 95)
            let sizes = try await memoryOfNames(matching: "*split-stats*", in: redis)
            #expect(!sizes.isEmpty && sizes.allSatisfy { $0 < 35_000 })
        }
    }

    @Test func aStrangersFailuresTakeLittleRoom() async throws {
        try await withRedis { redis in
            let backend = try await Backend(redis)
            var headers = AppHeaders()
            headers.assertion = [1]
            headers.keyID = Array(repeating: 0xFF, count: 200)
            headers.client = Array(repeating: 65, count: 64)
            for _ in 0..<3 {
                for _ in 0..<20 { _ = try await backend.check("GET", "/", headers).value }
                await backend.apps.flush()
            }
            let sizes = try await memoryOfNames(matching: "*stranger-failures*", in: redis)
            #expect(sizes.count == 1 && sizes[0] < 1400)
            let story = try await backend.keys.explain(
                SubjectRequest(app: "shop", subject: backend.subject), for: .test)
            #expect(story.failures.first?.verdict.reason == .malformed)
        }
    }

    @Test func manyPoliciesCostABoundedNumberOfReadsAndStillFollowUpdates() async throws {
        try await withRedis { redis in
            let actions = (0..<3000).map { ActionSettings(name: "a\($0)") }
            let updater = try await Backend(redis) { $0.actions = actions }
            let follower = try await Backend(redis) { $0.actions = actions }
            var change = PolicyUpdate()
            change.fields = [.failOpen]
            change.values.failsOpen = true
            let request = UpdateActionPolicyRequest(app: "shop", action: "a2999", change: change)
            _ = try await updater.rollout.updateAction(request, for: .test)

            try await redis.commandsRun()
            await follower.apps.synchronize()
            #expect(try await redis.commandsRun()["get"] ?? .max < 2 * PolicyFollower.policiesInARound)
            let applied = try follower.rollout.policy(GetPolicyRequest(app: "shop"), for: .test)
            #expect(applied.actions.last?.policy.failsOpen == true)

            // An update whose announcement is missing is found in its turn.
            change.values.failsOpen = false
            _ = try await updater.rollout.updateAction(
                UpdateActionPolicyRequest(app: "shop", action: "a2999", change: change), for: .test)
            try await redis.run("DEL", "attestd:@policy-changes")
            for _ in 0..<7 { await follower.apps.synchronize() }
            let later = try follower.rollout.policy(GetPolicyRequest(app: "shop"), for: .test)
            #expect(later.actions.last?.policy.failsOpen == false)
        }
    }
}
