import AttestAPI
import AttestGRPC
import AttestHTTP
import AttestModel
import AttestService
import AttestSupport

/// What `http_listen` serves: `Check` for gateways and backends, and the keys that sign tokens for anyone.
final class HTTPFront: HTTPHandler {
    /// The callers' mistakes on one lane. The count outlives a reload.
    final class Mistakes {
        var count: UInt64 = 0
    }

    /// Gateways would hand a 401 to the app, which could take it for the end of its user's session.
    static let notACaller = 407

    private let service: AppAttestService
    private let callers: Callers?
    private let tokens: TokenAuthority?
    private let mistakes: Mistakes

    init(service: AppAttestService, callers: Callers?, tokens: TokenAuthority?, mistakes: Mistakes) {
        self.service = service
        self.callers = callers
        self.tokens = tokens
        self.mistakes = mistakes
    }

    func route(_ head: HTTPHead) -> HTTPRouting {
        if head.path.equals("/.well-known/jwks.json") { return .answer(publishedKeys(for: head.method)) }
        guard let path = CheckPath(of: head) else {
            return .answer(refusal(for: .notFound("expected \(CheckPath.usage), saw \(quoted(head.path))")))
        }
        do {
            let checker = try service.checker(for: path.app, of: caller(of: head))
            let request = try request(in: head, to: path, for: checker)
            return .accept(CheckExchange(request, to: path.endpoint, for: checker, on: self))
        } catch {
            return .answer(refusal(for: error))
        }
    }

    func refusal(for failure: CallFailure) -> HTTPResponse {
        let status = Status(failure)
        if status.isCallersMistake { mistakes.count += 1 }
        let code =
            switch failure {
            case .invalidArgument, .failedPrecondition: 400
            case .notFound: 404
            case .permissionDenied: Self.notACaller
            case .aborted, .unavailable, .overloaded, .abandoned: 503
            }
        return HTTPResponse(code, error: status.message)
    }

    private func publishedKeys(for method: UnsafeRawBufferPointer) -> HTTPResponse {
        guard let tokens else { return HTTPResponse(404, error: "the configuration has no tokens") }
        guard method.equals("GET") || method.equals("HEAD") else {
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

    private func request(in head: HTTPHead, to path: CheckPath, for checker: Checker) throws(CallFailure)
        -> CheckRequest
    {
        let headers = ForwardedHeaders(
            in: head, subjectHeader: checker.subjectHeader, providerHeaders: checker.providerHeaders)
        let subject = headers.subject.value.flatMap { try? Subject($0) }
        var request = CheckRequest(
            app: path.app, subject: subject, action: path.action,
            http: try appRequest(in: head, to: path.endpoint, headers), headers: headers.ofApp)
        request.expected =
            switch path.endpoint {
            case .check, .nginx: .anyRequest
            case .checkHeaders: .requestForBackend
            case .appCalls: .deviceCall
            }
        return request
    }

    private func appRequest(in head: HTTPHead, to endpoint: CheckPath.Endpoint, _ headers: ForwardedHeaders)
        throws(CallFailure) -> AppRequest
    {
        if case .appCalls(let target) = endpoint {
            return AppRequest(method: Array(head.method), path: target, body: .unseen)
        }
        guard let method = headers.method.value else {
            throw .invalidArgument("one X-Forwarded-Method header must give the method of the app's request")
        }
        guard let uri = headers.uri.value else {
            throw .invalidArgument("one X-Forwarded-Uri header must give the path and query of the app's request")
        }
        return AppRequest(method: method, path: uri, body: .unseen)
    }
}
