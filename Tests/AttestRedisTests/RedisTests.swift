import AttestNetworking
import AttestStore
import AttestTestSupport
import Glibc
import Testing

@testable import AttestRedis

@Suite struct RedisClientTests {
    @Test func pipelinedRepliesReachTheirOwnCommands() async throws {
        try await withRedis { redis in
            var random = SeededGenerator(seed: 9)
            let values = (0..<300).map { _ in random.bytes(count: 0...3000) + bytes("\r\n*1\r\n$8\r\nFLUSHALL\r\n") }
            for (value, pending) in zip(values, values.map { redis.client.send(RedisCommand("ECHO").adding($0)) }) {
                let reply = try await pending.value
                #expect(reply == .bytes(value))
            }
        }
    }

    @Test func aScriptRunsOnceEvenWhenRedisHasLostIt() async throws {
        try await withRedis { redis in
            let script = RedisScript("return redis.call('INCR', KEYS[1])")
            for count in Int64(1)...3 {
                #expect(
                    try await redis.client.send(RedisCommand(script, keyCount: 1).adding("n")).value == .integer(count))
                if count == 2 { try await redis.run("SCRIPT", "FLUSH") }
            }
        }
    }

    @Test func afterATimeoutNoReplyGoesAstrayAndNoWriteIsRepeated() async throws {
        try await withRedis(timeout: .milliseconds(500)) { redis in
            let failure = await redis.frozen {
                await #expect(throws: RedisFailure.self) { try await redis.run("INCR", "n") }
            }
            #expect(failure?.description == "no answer within 500ms")
            try await redis.waitUntilReachable()
            #expect(try await redis.run("ECHO", "mine") == .bytes(bytes("mine")))
            #expect([.null, .bytes(bytes("1"))].contains(try await redis.run("GET", "n")))
        }
    }

    @Test func aPrivateRedisThatIsKilledComesBackWithItsData() async throws {
        try await withRedis { redis in
            try await redis.run("SET", "kept", "1")
            let first = try #require(redis.server.process)
            first.send(signal: SIGKILL)
            try await eventually { first.pid == nil }
            try await redis.waitUntilReachable()
            #expect(try await redis.run("GET", "kept") == .bytes(bytes("1")))
        }
    }

    @Test func aDurableWriteFailsWithoutItsReplicasAndHoldsUpNoRead() async throws {
        try await withRedis { redis in
            var settings = RedisSettings(endpoint: redis.server.endpoint)
            settings.minReplicas = 1
            settings.timeout = .seconds(3)
            let client = RedisClient(settings, on: redis.loop, log: .silent)
            defer { client.close() }
            let write = client.send(RedisCommand("INCR").adding("n").durable())
            try await eventually { try await client.send(RedisCommand("GET").adding("n")).value != .null }
            #expect(!write.isSettled)
            let failure = await #expect(throws: RedisFailure.self) { try await write.value }
            #expect(failure?.description == "0 of the 1 replicas needed had the write after 1s500ms")
        }
    }

    /// The slots are those that CLUSTER KEYSLOT gives.
    @Test(arguments: [("123456789", 12739), ("a{123456789}{b}", 12739), ("foo{}{bar}", 8363), ("foo{{bar}}zap", 4015)])
    func aCommandKnowsTheSlotOfItsFirstKey(name: String, slot: Int) {
        #expect(RedisCommand("SET").adding(name).adding("other").slot == slot)
        #expect(RedisCommand(RedisScript(""), keyCount: 12).adding(name).slot == slot)
    }

    @Test func credentialsAreUsedAndNeverQuoted() async throws {
        try await withRedis { redis in
            try await redis.run("ACL", "SETUSER", "verifier", "on", ">p@ss", "~*", "+@all")
            let refused = RedisClient(
                try RedisSettings(url: "unix://verifier:wrong@\(redis.server.endpoint)"), on: redis.loop, log: .silent)
            let accepted = RedisClient(
                try RedisSettings(url: "unix://verifier:p%40ss@\(redis.server.endpoint)"), on: redis.loop, log: .silent)
            defer { for client in [refused, accepted] { client.close() } }
            let failure = await #expect(throws: RedisFailure.self) {
                try await refused.send(RedisCommand("PING")).value
            }
            #expect(
                failure?.description.hasPrefix("WRONGPASS") == true && failure?.description.contains("wrong") == false)
            #expect(try await accepted.send(RedisCommand("ACL").adding("WHOAMI")).value == .bytes(bytes("verifier")))
        }
    }
}

@Suite struct RedisURLTests {
    @Test func everyPartIsRead() throws {
        let settings = try RedisSettings(url: "redis://me:p%40/s@s@[::1]:7000/3")
        #expect(settings.endpoint == .tcp(host: "::1", port: 7000))
        #expect(settings.user == "me" && settings.password == "p@/s@s" && settings.database == 3)
        #expect(try RedisSettings(url: "redis://cache/") == RedisSettings(endpoint: .tcp(host: "cache", port: 6379)))
        #expect(try RedisSettings(url: "unix:///run/a@b.sock") == RedisSettings(endpoint: .unix(path: "/run/a@b.sock")))
    }

    @Test(arguments: [
        "cache:6379", "http://cache", "redis://", "redis://secret@cache", "redis://:secret@cache:99999",
        "redis://cache/x", "unix://x",
    ])
    func aBadURLIsRefusedWithoutBeingQuoted(url: String) {
        #expect(
            #expect(throws: RedisSettings.BadURL.self) { try RedisSettings(url: url) }?.description.contains("secret")
                == false)
    }
}
