import AttestHTTP
import AttestNetworking
import AttestSimulatedPhone
import AttestSupport
import AttestTestSupport
import Foundation
import FoundationNetworking
import Testing

@testable import AttestClient

// In turn, because starting and stopping a server blocks a thread.
@Suite(.serialized) struct SessionTests {
    @Test(arguments: [0, 3]) func noAssertionIsOvertakenByMoreThanTheWindow(window: Int) async throws {
        try await Gateway.run(counterWindow: window) { gateway, session throws in
            let random = Locked(SeededGenerator(seed: 1))
            gateway.use { request, deliver in
                try await sleep(seconds: random.withLock { [0, 0, 0, 0.04].randomElement(using: &$0)! })
                return try await deliver(request)
            }
            #expect(
                try await session.results(of: 30, "POST", "/pay", proof: .assertion)
                    == Array(repeating: "verified", count: 30))
            #expect(gateway.count(of: "pay") == 30)
        }
    }

    @Test(arguments: [1, 2, 3] as [UInt64]) func noPaymentIsServedTwiceWhateverTheNetworkDoes(seed: UInt64) async throws
    {
        try await Gateway.run { gateway, session in
            await session.prepare()
            let random = Locked(SeededGenerator(seed: seed))
            gateway.use { request, deliver in
                let fate = random.withLock { Int.random(in: 0..<10, using: &$0) }
                guard fate != 0 else { throw URLError(.timedOut) }
                let first = try await deliver(request)
                guard fate != 1 else { throw URLError(.networkConnectionLost) }
                // A proxy loses the first answer, and sends the request again.
                return fate < 5 ? try await deliver(request) : first
            }
            for number in 0..<100 {
                _ = try? await session.result("POST", "/pay", body: "\(number)", proof: .assertion)
                gateway.record.withLock { $0.clock += 5 }
            }
            let paid = gateway.record.withLock { $0.served.map(\.httpBody) }
            #expect(paid.count == Set(paid).count && paid.count > 60)
            #expect(gateway.record.withLock { $0.events }.count { $0 == .denied } > 10)
        }
    }

    @Test func aProofIsForTheOriginAndItsWebSocketsOnly() async throws {
        try await Gateway.run { gateway, session throws in
            let upgrade = Gateway.request("GET", "wss://API.example:443/feed?room=1")
            let proof = try await session.proof(for: upgrade, kind: .assertion)
            #expect(try await gateway.send(upgrade.adding(proof.headers)).1.statusCode == 204)
            for other in ["http://api.example/feed", "ws://api.example/feed", "wss://api.example:8443/feed"] {
                await #expect(throws: RequestProof.Unprovable.self) {
                    try await session.proof(for: Gateway.request("GET", other))
                }
            }
        }
    }

    @Test func aBackgroundConfigurationIsRefusedWithAdvice() async throws {
        try await Gateway.run { gateway, _ throws in
            let session = gateway.launch {
                $0.configuration = .ephemeral
                $0.configuration.identifier = "uploads"
            }
            for target in ["/feed", "https://other.example/"] {
                let refusal = await #expect(throws: RequestProof.Unprovable.self) {
                    try await session.result("GET", target)
                }
                #expect(refusal?.description.contains("proof(for:kind:)") == true)
            }
            #expect(gateway.record.withLock { $0.sent.isEmpty })
        }
    }

    @Test(arguments: [
        ("Shop.app", "", true), ("Open.appex", "com.apple.ui-services", true),
        ("Open.appex", "com.apple.services", true),
        ("SignIn.appex", "com.apple.AppSSO.idp-extension", true), ("Share.appex", "com.apple.share-services", false),
    ])
    func onlySomeExtensionsMayUseAppAttest(name: String, point: String, isSupported: Bool) {
        let info = ["NSExtension": ["NSExtensionPointIdentifier": point]]
        #expect(mayUseAppAttest(bundle: URL(fileURLWithPath: "/\(name)"), info: info) == isSupported)
    }

    @Test func aFileIsHashedAStreamIsRefusedAndAnotherLibraryCanSend() async throws {
        try await Gateway.run { gateway, session throws in
            let file = URL(fileURLWithPath: #filePath)
            _ = try await session.upload(for: Gateway.request("PUT", "/pay"), fromFile: file, proof: .assertion)
            #expect(try gateway.record.withLock { $0.served.map(\.httpBody) } == [Data(contentsOf: file)])
            var streamed = Gateway.request("POST", "/pay")
            streamed.httpBodyStream = InputStream(data: Data([1]))
            let unsignable = streamed
            await #expect(throws: RequestProof.Unprovable.self) {
                _ = try await session.data(for: unsignable, proof: .assertion)
            }

            let request = Gateway.request("POST", "/pay", body: "1")
            var proof: RequestProof? = try await session.proof(for: request)
            var statuses: [Int] = []
            while let attempt = proof {
                let response = try await gateway.send(request.adding(attempt.headers)).1
                statuses.append(response.statusCode)
                proof = try await session.finish(
                    attempt, responseHeaders: response.allHeaderFields as? [String: String] ?? [:])
            }
            #expect(statuses == [403, 204])
        }
    }

    @Test func theRealTransportFollowsNoRedirect() async throws {
        struct Mover: HTTPHandler {
            func route(_ head: HTTPHead) -> HTTPRouting {
                .answer(HTTPResponse(head.path.equals("/old") ? 307 : 200, headers: [("Location", "/new")], body: []))
            }
        }
        let loop = EventLoop(label: "mover")
        defer { loop.stop() }
        try await Task(executorPreference: loop) {
            let server = HTTPServer(handler: Mover(), on: loop, limits: ServerLimits())
            let listener = try Listener(
                at: .tcp(host: "127.0.0.1", port: 0), on: loop, log: .silent, onAccept: server.serve)
            let request = URLRequest(url: URL(string: "http://\(listener.endpoint)/old")!)
            let reply = try? await URLSessionTransport(configuration: .ephemeral).send(request)
            #expect(reply?.1.statusCode == 307)
            listener.close()
            await server.drain(within: .seconds(1))
        }.value
    }
}
