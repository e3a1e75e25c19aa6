import AttestAPI
import AttestCrypto
import AttestHTTP
import AttestModel
import AttestNetworking
import AttestService

/// One `Check` on the HTTP front. It hashes the app's body as that arrives, so a body's size costs no memory.
final class CheckExchange: HTTPExchange {
    private static let maxHashedSize = 1 << 30

    private var request: CheckRequest
    private let endpoint: CheckPath.Endpoint
    private let checker: Checker
    private let need: Checker.BodyNeed
    private let front: HTTPFront
    private var hasher = SHA256Hasher()
    private var keptBody: [UInt8] = []

    init(_ request: CheckRequest, to endpoint: CheckPath.Endpoint, for checker: Checker, on front: HTTPFront) {
        self.request = request
        self.endpoint = endpoint
        self.checker = checker
        self.front = front
        need = endpoint == .checkHeaders ? .nothing : checker.bodyNeed(of: request)
    }

    var maxBodySize: Int {
        if case .whole(let maxSize) = need { maxSize } else { Self.maxHashedSize }
    }

    func receive(_ piece: UnsafeRawBufferPointer) {
        switch need {
        case .nothing: break
        case .sha256: hasher.add(buffer: piece)
        case .whole: keptBody += piece
        }
    }

    func answer(for call: CallLifetime, completion: @escaping (HTTPResponse) -> Void) {
        switch need {
        case .nothing: break
        case .sha256: request.http.body = .sha256(hasher.bytes())
        case .whole: request.http.body = .whole(keptBody)
        }
        check(for: call, completion: completion)
    }

    func answerWithoutCapacity(completion: @escaping (HTTPResponse) -> Void) {
        request.wasShed = true
        check(for: CallLifetime(), completion: completion)
    }

    private func check(for lifetime: CallLifetime, completion: @escaping (HTTPResponse) -> Void) {
        do {
            try checker.check(request, for: lifetime) { [self] result in
                switch result {
                case .success(let decision): completion(response(for: decision))
                case .failure(let failure): completion(front.refusal(for: failure))
                }
            }
        } catch {
            completion(front.refusal(for: error))
        }
    }

    private func response(for decision: CheckResponse) -> HTTPResponse {
        if let answer = decision.answer {
            return HTTPResponse(answer.status, headers: decision.headersForApp, body: Array(answer.json.utf8))
        }
        var response = HTTPResponse(204, headers: decision.headersForApp + decision.headersForBackend, body: [])
        // Unlike a path, a named location keeps the request's method and body.
        if endpoint == .nginx { response.headers.append(("X-Accel-Redirect", "@attestd_serve")) }
        return response
    }
}
