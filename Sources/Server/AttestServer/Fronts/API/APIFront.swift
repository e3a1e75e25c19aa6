import AttestAPI
import AttestGRPC
import AttestHTTP
import AttestJSON
import AttestModel
import AttestNetworking
import AttestService
import AttestSupport

/// What `api_listen` serves: every unary call by the Connect protocol, and the console.
///
/// A page of another site cannot make a call, since each needs a content type that takes a preflight, and none is granted.
struct APIFront: HTTPHandler {
    /// It tells the console what its user may do. It is not part of the contract.
    private static let contextPath = "/console/context"

    /// By path.
    let handlers: [String: Route.Handler]
    let callers: Callers?
    let allowsAnonymous: Bool
    let appNames: [String]
    let bodyBytes: Budget
    let loop: EventLoop

    func route(_ head: HTTPHead) -> HTTPRouting {
        let headers = ConnectHeaders(in: head)
        let path = String(name: head.path)
        // A page that points its own name at 127.0.0.1 is of the same origin, and only its Host gives it away.
        guard callers != nil || allowsAnonymous || headers.hasLoopbackHost else {
            return .answer(
                HTTPResponse(
                    Status(.permissionDenied, "without callers, the Host must be localhost or a loopback address")))
        }
        if let file = ConsoleFile.at(path) { return .answer(page(file, for: head.method)) }
        guard handlers[path] != nil || path == Self.contextPath else {
            return .answer(
                HTTPResponse(Status(.unimplemented, "this server has no method \(quoted(path))"), httpStatus: 404))
        }
        guard head.method.equals("POST") else { return .answer(Self.wrongMethod(allowing: "POST")) }
        guard let codec = headers.codec else {
            let problem = "the Content-Type must be application/json or application/proto"
            var refusal = HTTPResponse(Status(.invalidArgument, problem), httpStatus: 415)
            refusal.headers.append(("Accept-Post", "application/json, application/proto"))
            return .answer(refusal)
        }
        let credentials = Credentials(authorization: headers.authorization, certificateNames: head.certificateNames)
        do throws(Status) {
            guard let handler = handlers[path] else { return .answer(try context(for: credentials)) }
            let call = ConnectExchange.Call(
                path: path, codec: codec, caller: try caller(with: credentials, calling: path), peer: head.peer,
                isGzipped: try headers.isGzipped(), timeout: try headers.timeout())
            return .accept(ConnectExchange(call, to: handler, on: self))
        } catch {
            return .answer(HTTPResponse(error))
        }
    }

    private func caller(with credentials: Credentials, calling path: String) throws(Status) -> Caller {
        try callers?.authorize(credentials, to: path) as? Caller ?? .anonymous
    }

    private func page(_ file: ConsoleFile, for method: UnsafeRawBufferPointer) -> HTTPResponse {
        guard method.equals("GET") || method.equals("HEAD") else { return Self.wrongMethod(allowing: "GET, HEAD") }
        return HTTPResponse(200, headers: file.headers, body: file.content)
    }

    private func context(for credentials: Credentials) throws(Status) -> HTTPResponse {
        var granted: [(method: String, caller: Caller)] = []
        for method in Callers.grantableMethods {
            do {
                granted.append((method, try caller(with: credentials, calling: "/\(method)")))
            } catch {
                guard error.code == .permissionDenied else { throw error }
            }
        }
        let apps = appNames.filter { app in granted.contains { $0.caller.mayUse(app: app) } }
        let methods = granted.map { String($0.method.trimmingPrefix("attestd.v1.")) }
        let context = JSONValue(members: [
            ("caller", JSONValue(granted.first?.caller.name ?? "")),
            ("methods", JSONValue(.array(methods.map { JSONValue($0) }))),
            ("apps", JSONValue(.array(apps.map { JSONValue($0) }))),
            ("advice", JSONValue(members: Reason.allCases.map { ("REASON_\($0.name)", JSONValue($0.explanation)) })),
        ])
        return HTTPResponse(200, json: String(decoding: context.text, as: UTF8.self))
    }

    private static func wrongMethod(allowing methods: String) -> HTTPResponse {
        var refusal = HTTPResponse(Status(.unimplemented, "this path takes only \(methods)"), httpStatus: 405)
        refusal.headers.append(("Allow", methods))
        return refusal
    }
}
