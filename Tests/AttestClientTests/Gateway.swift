import AttestAPI
import AttestGRPC
import AttestModel
import AttestNetworking
import AttestServer
import AttestSimulatedPhone
import AttestSimulator
import AttestSupport
import AttestTestSupport
import AttestTools
import Foundation
import FoundationNetworking

@testable import AttestClient

/// A network, a gateway and a backend in front of a real attestd, with a phone and a clock.
final class Gateway: Transport {
    typealias Reply = (Data, HTTPURLResponse)
    /// It stands between the phone and the gateway, which it reaches through its second argument.
    typealias Network =
        @Sendable (URLRequest, _ deliver: @Sendable (URLRequest) async throws -> Reply) async throws -> Reply

    struct Record {
        /// What the phone sent.
        var sent: [URLRequest] = []
        /// What the backend got.
        var served: [URLRequest] = []
        var events: [AttestEvent] = []
        var clock: TimeInterval = 0
        var network: Network = { request, deliver in try await deliver(request) }
    }

    static let api = URL(string: "https://api.example/v2")!

    let phone: SimulatedPhone
    let debugSecret: String
    let record = Locked(Record())
    private let attestd: ServerAddress
    private let loop = EventLoop(label: "gateway")

    /// `paymentsForLife` is a quota of the action pay.
    static func run(
        counterWindow: Int = 64, paymentsForLife: Int? = nil, _ body: (Gateway, AttestedSession) async throws -> Void
    ) async throws {
        try await withTemporaryFolder { path in
            let folder = try DevelopmentFolder(at: path, listen: .tcp(host: "127.0.0.1", port: 0))
            var text = try Files.readText(folder.configurationFile)
            text.replace("counter_window: 0", with: "counter_window: \(counterWindow)")
            if let limit = paymentsForLife {
                text.replace("- name: pay", with: "- {name: pay, quotas: [ever]}")
                text += "    quotas: [{name: ever, limit: \(limit), window: lifetime}]\n"
            }
            try Files.write(text, to: folder.configurationFile)
            let server = try Server(Configuration(file: folder.configurationFile), log: .silent)
            defer { try? server.stop() }
            let gateway = try Gateway(folder, attestd: ServerAddress(server.endpoint))
            defer {
                gateway.loop.stop()
                // A test's network may refer to the gateway.
                gateway.record.withLock { $0 = Record() }
            }
            try await body(gateway, gateway.launch())
        }
    }

    private init(_ folder: DevelopmentFolder, attestd: ServerAddress) throws {
        debugSecret = try Files.readText(folder.debugSecretFile)
        phone = SimulatedPhone(authority: folder.authority, appID: DevelopmentFolder.appID)
        self.attestd = attestd
    }

    static func request(_ method: String, _ target: String, body: String? = nil) -> URLRequest {
        var request = URLRequest(url: URL(string: target, relativeTo: api)!.absoluteURL)
        request.httpMethod = method
        request.httpBody = body.map { Data($0.utf8) }
        return request
    }

    static func reply(_ status: Int, _ headers: [String: String] = [:]) -> Reply {
        (Data(), HTTPURLResponse(url: api, statusCode: status, httpVersion: nil, headerFields: headers)!)
    }

    func launch(
        on device: (any AttestDevice)? = nil, timeout: TimeInterval = 60,
        configure: (inout AttestedSession.Options) -> Void = { _ in }
    )
        -> AttestedSession
    {
        var options = AttestedSession.Options()
        options.onEvent = { event in self.record.withLock { $0.events.append(event) } }
        configure(&options)
        return AttestedSession(
            baseURL: Self.api, device: device ?? phone, storage: phone, options: options, transport: self,
            timeoutSeconds: timeout, clock: clock)
    }

    /// It moves only when a test moves it.
    private var clock: ClientClock {
        let now: @Sendable () -> TimeInterval = { self.record.withLock { $0.clock } }
        return ClientClock(
            now: now, date: { Date(timeIntervalSince1970: 1_800_000_000 + now()) },
            sleep: { deadline in while now() < deadline { try await sleep(seconds: 0.005) } })
    }

    func use(_ network: @escaping Network) {
        record.withLock { $0.network = network }
    }

    /// How often the phone has sent a request whose path ends so.
    func count(of name: String) -> Int {
        record.withLock { $0.sent.count { $0.url?.lastPathComponent == name } }
    }

    func send(_ request: URLRequest) async throws -> Reply {
        record.withLock { $0.sent.append(request) }
        return try await record.withLock { $0.network }(request) { try await self.deliver($0) }
    }

    private func deliver(_ request: URLRequest) async throws -> Reply {
        let action = ["feed", "pay"].first { request.target.hasPrefix("/\($0)") } ?? ""
        var headers = AppHeaders()
        for (name, value) in request.allHTTPHeaderFields ?? [:] {
            bytes(name).withUnsafeBytes { name in
                bytes(value).withUnsafeBytes { _ = headers.add(name: name, value: $0) }
            }
        }
        let http = AppRequest(
            method: bytes(request.method), path: bytes(request.target), body: .whole(Array(request.httpBody ?? Data())))
        let question = CheckRequest(
            app: DevelopmentFolder.app, subject: nil, action: action, http: http, headers: headers)
        let decision = try await Task(executorPreference: loop) { [self] in
            let channel = try await GRPCChannel(to: attestd, on: loop, timeout: .seconds(30))
            defer { channel.close() }
            return try await AppAttestRPC.check.call(question, on: channel)
        }.value
        if decision.answer == nil { record.withLock { $0.served.append(request) } }
        let forApp = Dictionary(uniqueKeysWithValues: decision.headersForApp.map { ($0.name, $0.value) })
        return (Data((decision.answer?.json ?? "").utf8), Self.reply(decision.answer?.status ?? 204, forApp).1)
    }
}

extension AttestedSession {
    func result(_ method: String, _ target: String, body: String? = nil, proof: ProofKind = .token) async throws
        -> String?
    {
        let (_, response) = try await data(for: Gateway.request(method, target, body: body), proof: proof)
        return (response as? HTTPURLResponse)?.value(forHTTPHeaderField: "App-Attest-Result")
    }

    nonisolated func results(of count: Int, _ method: String, _ target: String, proof: ProofKind) async throws
        -> [String?]
    {
        try await withThrowingTaskGroup { group in
            for _ in 0..<count { group.addTask { try await self.result(method, target, proof: proof) } }
            return try await group.reduce(into: []) { $0.append($1) }
        }
    }
}
