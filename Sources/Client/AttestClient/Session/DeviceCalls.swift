import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// The app's own calls, which attestd answers.
struct DeviceCalls: EnrolmentServer {
    /// A challenge or a token.
    struct Answer: Decodable {
        private enum CodingKeys: String, CodingKey {
            case challenge
            case token
            case expiresIn = "expires_in"
            case counterWindow = "counter_window"
        }

        let challenge: String?
        let token: String?
        let expiresIn: TimeInterval
        let counterWindow: Int?

        init?(_ data: Data, _ response: HTTPURLResponse) {
            guard response.statusCode == 200, let answer = try? JSONDecoder().decode(Self.self, from: data) else {
                return nil
            }
            self = answer
        }
    }

    private static let timeout: TimeInterval = 20

    /// The server's `device_path`.
    let folder: URL
    let transport: any Transport
    /// The headers that say whose request it is.
    let identity: @Sendable () async -> [String: String]

    func request(_ name: String, body: Data = Data()) -> URLRequest {
        var request = URLRequest(url: folder.appendingPathComponent(name), timeoutInterval: Self.timeout)
        request.httpMethod = "POST"
        request.httpBody = body
        request.setValue("application/json", forHTTPHeaderField: "Content-Type")
        return request
    }

    func send(_ request: URLRequest) async throws -> (Data, HTTPURLResponse) {
        try await transport.send(request.adding(identity()))
    }

    func admission() async throws -> (AttestAdmission, lifetime: TimeInterval?) {
        let (data, response) = try await send(request("admission"))
        if let answer = Answer(data, response), let challenge = answer.challenge {
            return (.admitted(challenge: challenge), answer.expiresIn)
        }
        let outcome = ProofOutcome(response)
        if outcome.isDenied, response.statusCode == 403 { throw AdmissionDenied() }
        guard let wait = outcome.retryAfter else { throw URLError(.badServerResponse) }
        return (.refused(retryAfter: wait), nil)
    }

    func enrol(keyID: String, attestation: Data, challenge: String) async throws -> AttestVerdict {
        let fields = ["key_id": keyID, "attestation": attestation.base64EncodedString(), "challenge": challenge]
        let (_, response) = try await send(request("enrol", body: JSONEncoder().encode(fields)))
        // A captive portal, or a gateway that serves while attestd is down, answers 200 too.
        guard response.value(forHTTPHeaderField: "App-Attest-Result") != nil else { throw URLError(.badServerResponse) }
        let outcome = ProofOutcome(response)
        let isEnrolled = response.statusCode == 200
        return AttestVerdict(
            verified: isEnrolled, allow: isEnrolled,
            clientAction: "CLIENT_ACTION_\(outcome.advice?.rawValue ?? "NONE")",
            retryAfter: outcome.retryAfter)
    }
}

extension ProofOutcome {
    init(_ response: HTTPURLResponse) {
        self.init { response.value(forHTTPHeaderField: $0) }
    }
}
