public import Foundation

#if canImport(FoundationNetworking)
    public import FoundationNetworking
#endif

/// Sends an app's requests with proof that they come from the genuine app. Keep one for each API and account.
///
/// It enrols a key in the background, and shares one token and one challenge between requests. Trouble with App Attest
/// never fails a request. The request goes without a proof, and the server's policy decides.
public actor AttestedSession {
    /// The kind of proof that goes with a request.
    public enum ProofKind: Sendable {
        /// A token, which costs nothing for each request. If none can be had, the request is signed instead.
        case token
        /// A signature over this very request, which the server accepts once.
        case assertion
    }

    /// What an app may want to change.
    public struct Options: Sendable {
        /// The account that is signed in, if the server takes it as the subject. Each account has its own key.
        public var account: String?
        /// The app's own headers, such as its authorization. They go on every request to the API, and on the session's
        /// own calls. This must not use the session.
        public var headers: @Sendable () async -> [String: String] = { [:] }
        /// The app's `device_path` on the server.
        public var devicePath = "/app-attest/"
        /// What the server's statistics call this release of the app.
        public var clientVersion = Bundle.main.object(forInfoDictionaryKey: "CFBundleShortVersionString") as? String
        /// The configuration of the `URLSession` underneath. It cannot be a background configuration.
        public var configuration = URLSessionConfiguration.default
        /// It learns what the session does. It may be called on any thread.
        public var onEvent: @Sendable (AttestEvent) -> Void = { _ in }

        /// The usual options.
        public init() {}

        var isForBackground: Bool {
            configuration.identifier != nil
        }
    }

    private static let backgroundRefusal = RequestProof.Unprovable(
        description: "an AttestedSession cannot use a background configuration: give it an ordinary one, "
            + "and add the headers of proof(for:kind:) to the task of your own background URLSession")
    private static let timeoutSeconds: TimeInterval = 5
    private static let maxRedirects = 10
    private static let maxRememberedEndpoints = 256

    let origin: String
    let prover: Prover
    let keeper: KeyKeeper
    let identity: @Sendable () async -> [String: String]
    /// Why no request can be made. It is thrown by each, since the initialisers cannot throw.
    let refusal: RequestProof.Unprovable?
    private let transport: any Transport
    /// The methods and paths for which the server has said that a token will not do.
    private var endpointsToSign: Set<String> = []

    #if canImport(DeviceCheck) && canImport(Security)
        /// Proofs go only to the origin of `baseURL`. The key is the system's, and its state is in the keychain.
        public init(baseURL: URL, options: Options = Options()) {
            self.init(
                baseURL: baseURL, device: SystemAttestDevice(), storage: KeychainAttestStorage(), options: options)
        }
    #endif

    /// The same with another device or storage, as in a test.
    public init(baseURL: URL, device: any AttestDevice, storage: any AttestStorage, options: Options = Options()) {
        // A second `URLSession` with a background identifier would take over the app's own transfers.
        let configuration = options.isForBackground ? .ephemeral : options.configuration
        self.init(
            baseURL: baseURL, device: device, storage: storage, options: options,
            transport: URLSessionTransport(configuration: configuration), timeoutSeconds: Self.timeoutSeconds,
            clock: .system)
        if !options.isForBackground { Task { await self.prepare() } }
    }

    init(
        baseURL: URL, device: any AttestDevice, storage: any AttestStorage, options: Options, transport: any Transport,
        timeoutSeconds: TimeInterval, clock: ClientClock
    ) {
        // A key is enrolled with one server, so the origin is part of its name.
        let name = "AttestedSession \(baseURL.origin) \(options.account ?? "")"
        let keeper = KeyKeeper(
            account: name, device: device, storage: storage, clock: clock, report: options.onEvent)
        let identity: @Sendable () async -> [String: String] = {
            var headers = await options.headers()
            headers["App-Attest-Installation"] = await keeper.installation()
            headers["App-Attest-Client"] = options.clientVersion
            return headers
        }
        var folder = URLComponents(url: baseURL, resolvingAgainstBaseURL: true) ?? URLComponents()
        folder.path = options.devicePath
        folder.query = nil
        let calls = DeviceCalls(folder: folder.url ?? baseURL, transport: transport, identity: identity)
        prover = Prover(keeper: keeper, calls: calls, timeoutSeconds: timeoutSeconds, clock: clock)
        origin = baseURL.origin
        refusal = options.isForBackground ? Self.backgroundRefusal : nil
        self.keeper = keeper
        self.identity = identity
        self.transport = transport
    }

    /// Sends a request as `URLSession` does, with a proof if it is for the base URL's origin.
    ///
    /// A denial is a response with status 403. If its cause can be cured, the request is sent again, unless a copy of it
    /// may have been served. Set `isSafeToRepeat` for a request that has an idempotency key. A denial that may end
    /// shortly has `Retry-After`. A quota's 429 comes back as it is.
    public func data(for request: URLRequest, proof kind: ProofKind = .token, isSafeToRepeat: Bool = false)
        async throws -> (Data, URLResponse)
    {
        if let refusal { throw refusal }
        var hop = request
        var hasLeftTheOrigin = false
        for _ in 0...Self.maxRedirects {
            // Another site must not get a request of its own choice signed by redirecting back.
            hasLeftTheOrigin = hasLeftTheOrigin || hop.url?.origin != origin
            let (data, response) =
                try await hasLeftTheOrigin
                ? transport.send(hop) : send(hop.withSemicolonsEncoded, proof: kind, isSafeToRepeat: isSafeToRepeat)
            guard let next = hop.redirected(by: response) else { return (data, response) }
            hop = next
        }
        throw URLError(.httpTooManyRedirects)
    }

    /// The same with a file as the body. The file is mapped into memory, so it must not change meanwhile.
    public func upload(
        for request: URLRequest, fromFile file: URL, proof kind: ProofKind = .token, isSafeToRepeat: Bool = false
    ) async throws -> (Data, URLResponse) {
        var whole = request
        whole.httpBody = try Data(contentsOf: file, options: .mappedIfSafe)
        return try await data(for: whole, proof: kind, isSafeToRepeat: isSafeToRepeat)
    }

    /// The UUID by which support finds this installation, for a help screen. It is nil while the keychain is locked.
    public func installationID() async -> String? {
        await keeper.installation()
    }

    /// Enrols and buys a token, so that the first request need not wait.
    func prepare() async {
        _ = try? await prover.token(timeout: Timeout(seconds: prover.timeoutSeconds))
    }

    func mustSign(_ request: URLRequest) -> Bool {
        endpointsToSign.contains(Self.endpoint(of: request))
    }

    func rememberToSign(_ request: URLRequest) {
        if endpointsToSign.count >= Self.maxRememberedEndpoints { endpointsToSign = [] }
        endpointsToSign.insert(Self.endpoint(of: request))
    }

    private static func endpoint(of request: URLRequest) -> String {
        "\(request.method) \(request.url?.path ?? "")"
    }

    private func send(_ request: URLRequest, proof kind: ProofKind, isSafeToRepeat: Bool) async throws -> (
        Data, HTTPURLResponse
    ) {
        var proof = try await proof(for: request, kind: kind, isSafeToRepeat: isSafeToRepeat)
        while true {
            let reply: (data: Data, response: HTTPURLResponse)
            do {
                try Task.checkCancellation()
                var proven = request.adding(proof.headers)
                if proof.proof?.skipsCaches == true { proven.cachePolicy = .reloadIgnoringLocalCacheData }
                reply = try await transport.send(proven)
            } catch {
                await abandon(proof)
                throw error
            }
            let outcome = ProofOutcome(reply.response)
            guard let next = try await finish(proof, outcome: outcome) else {
                let wait = outcome.isDenied ? await keeper.waitAfterDenial(outcome, hadProof: proof.proof != nil) : nil
                return (reply.data, wait.flatMap(reply.response.withRetryAfter) ?? reply.response)
            }
            proof = next
        }
    }
}
