import AttestAPI
import AttestGRPC
import AttestHTTP
import AttestModel
import AttestNetworking
import AttestService
import AttestSupport

/// What `http_listen` serves: `Check` for gateways and backends, and the keys that sign tokens for anyone.
struct HTTPFront: HTTPHandler {
    static let keysPath = "/.well-known/jwks.json"
    /// Gateways would hand a 401 to the app, which could take it for the end of its user's session.
    static let notACaller = 407

    let service: AppAttestService
    let callers: Callers?
    let tokens: TokenAuthority?

    func route(_ head: HTTPHead) -> HTTPRouting {
        if head.path == Self.keysPath { return .answer(publishedKeys(for: head.method)) }
        guard let path = CheckPath(head.path) else {
            let usage = "expected /v1/APP/check[/ACTION] or /v1/APP/check-headers[/ACTION], saw \(quoted(head.path))"
            return .answer(HTTPResponse(404, error: usage))
        }
        do {
            let caller = try caller(of: head)
            let request = try request(in: head, to: path, from: caller)
            return .accept { body, lifetime, completion in
                var whole = request
                if path.showsBody { whole.http.body = .whole(body) }
                check(whole, for: CallContext(caller: caller, peer: nil, lifetime: lifetime), completion)
            }
        } catch {
            return .answer(HTTPResponse(error))
        }
    }

    private func publishedKeys(for method: String) -> HTTPResponse {
        guard let tokens else { return HTTPResponse(404, error: "the configuration has no tokens") }
        guard method == "GET" || method == "HEAD" else {
            var refusal = HTTPResponse(405, error: "the keys are read with GET")
            refusal.headers.append(("Allow", "GET, HEAD"))
            return refusal
        }
        return HTTPResponse(200, json: tokens.jwks)
    }

    private func caller(of head: HTTPHead) throws(CallFailure) -> Caller {
        guard let callers else { return .anonymous }
        var header = OnlyHeader()
        head.forEachHeader { name, value in
            if name.equalsIgnoringCase("attestd-caller") { header.add(value) }
        }
        let token = header.value
        do {
            return try callers.caller(
                withToken: token, certificateNames: head.certificateNames, calling: AppAttestRPC.check.path)
        } catch {
            let hint = token == nil ? "; a token goes in one Attestd-Caller header" : ""
            throw .permissionDenied(error.message + hint)
        }
    }

    private func request(in head: HTTPHead, to path: CheckPath, from caller: Caller) throws(CallFailure) -> CheckRequest
    {
        let subjectHeader = try service.subjectHeader(of: path.app, for: caller)
        let headers = ForwardedHeaders(in: head, subjectHeader: subjectHeader)
        guard let method = headers.method.value else {
            throw .invalidArgument("one X-Forwarded-Method header must give the method of the app's request")
        }
        guard let uri = headers.uri.value else {
            throw .invalidArgument("one X-Forwarded-Uri header must give the path and query of the app's request")
        }
        let subject = headers.subject.value.flatMap { try? Subject($0) }
        var request = CheckRequest(
            app: path.app, subject: subject, action: path.action,
            http: AppRequest(method: method, path: uri, body: .unseen), headers: headers.ofApp)
        request.answersDeviceCalls = path.showsBody
        return request
    }

    private func check(_ request: CheckRequest, for call: CallContext, _ completion: @escaping (HTTPResponse) -> Void) {
        do {
            try service.check(request, for: call) { result in
                switch result {
                case .success(let decision): completion(HTTPResponse(decision))
                case .failure(let failure): completion(HTTPResponse(failure))
                }
            }
        } catch {
            completion(HTTPResponse(error))
        }
    }
}

extension HTTPResponse {
    fileprivate init(_ decision: CheckResponse) {
        if let answer = decision.answer {
            self.init(answer.status, headers: decision.headersForApp, body: answer.json)
        } else {
            self.init(204, headers: decision.headersForApp + decision.headersForBackend, body: "")
        }
    }

    fileprivate init(_ failure: CallFailure) {
        switch failure {
        case .invalidArgument(let message), .failedPrecondition(let message): self.init(400, error: message)
        case .notFound(let message): self.init(404, error: message)
        case .permissionDenied(let message): self.init(HTTPFront.notACaller, error: message)
        case .aborted(let message), .unavailable(let message): self.init(503, error: message)
        case .abandoned: self.init(503, error: "the request waited too long for a worker")
        }
    }
}
