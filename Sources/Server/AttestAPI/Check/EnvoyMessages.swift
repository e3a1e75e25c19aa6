import AttestGRPC
package import AttestModel
import AttestSupport
import CAttestMessages

package enum EnvoyRPC {
    package static let service = "envoy.service.auth.v3.Authorization"
    package static let check = RPC<EnvoyRequest, EnvoyResponse>(path: "/\(service)/Check")
}

/// A request for Envoy's external authorization.
package struct EnvoyRequest: WireDecodable {
    private var check: CheckRequest
    /// By name, in lower case.
    private var otherHeaders: [[UInt8]: OnlyHeader] = [:]

    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Authz__Request.decode(bytes) { (wire) throws(CallFailure) in
            try EnvoyRequest(wire.attributes?.pointee ?? Authz__Attributes())
        }
    }

    package var app: String {
        check.app
    }

    /// The request, once it is known which headers the app reads. Their names are in lower case.
    package func check(subjectHeader: String?, providerHeaders: [String]) -> CheckRequest {
        var request = check
        request.subject = subjectHeader.flatMap(header).flatMap { try? Subject($0) }
        for name in providerHeaders {
            request.headers.addOther(name: Array(name.utf8), value: header(named: name) ?? [])
        }
        return request
    }

    private func header(named name: String) -> [UInt8]? {
        otherHeaders[Array(name.utf8)]?.value
    }

    private init(_ attributes: Authz__Attributes) throws(CallFailure) {
        let context = elements(attributes.n_context_extensions, attributes.context_extensions)
        func setting(_ name: StaticString) -> String? {
            context.last { $0.key.buffer.equals(name) }?.value.name
        }
        guard let app = setting("app") else {
            throw .invalidArgument("the route's check_settings.context_extensions must name the app")
        }
        let http = attributes.request?.pointee.http?.pointee ?? Authz__Http()
        let request = AppRequest(method: http.method.bytes, path: http.path.bytes, body: .unseen)
        check = CheckRequest(
            app: app, subject: nil, action: setting("action") ?? "", http: request, headers: AppHeaders())

        let rawHeaders = http.header_map.map { elements($0.pointee.n_headers, $0.pointee.headers) } ?? []
        for entry in elements(http.n_headers, http.headers) + rawHeaders {
            let isTheApps = check.headers.add(name: entry.key.buffer, value: entry.content.buffer)
            if isTheApps { continue }
            otherHeaders[entry.key.buffer.map(\.lowercased), default: OnlyHeader()].add(
                entry.content.buffer, mayBeJoined: http.header_map == nil)
        }
        let body = http.raw_body.len > 0 ? http.raw_body : http.body
        let route = try BodySettings(bodies: setting("bodies"), maxRequestBytes: setting("max_request_bytes"))
        if isWhole(bodyOfSize: body.len, on: route) { check.http.body = .whole(body.bytes) }
    }

    private func isWhole(bodyOfSize size: Int, on route: BodySettings) -> Bool {
        let declared = header(named: "content-length").flatMap { Int(String(decoding: $0, as: UTF8.self)) }
        // The declared length has the last word, in case a device's own copy of Envoy's header gets through.
        if let declared, declared != size { return false }
        if declared == 0 { return true }
        guard has("x-envoy-auth-partial-body") else {
            // Envoy sends no such header for a request that has only headers. Nor does it wait for a WebSocket's body.
            return route.showsBodies && size == 0 && !has("upgrade") && !has(":protocol") && !has("transfer-encoding")
        }
        // Envoy also calls a body whole when it has just filled the buffer, and more may follow.
        if declared == nil, size == route.maxRequestBytes { return false }
        return header(named: "x-envoy-auth-partial-body")?.elementsEqual("false".utf8) == true
    }

    private func has(_ name: String) -> Bool {
        otherHeaders[Array(name.utf8)] != nil
    }
}

extension Authz__Entry {
    var content: ProtobufCBinaryData {
        raw_value.len > 0 ? raw_value : value
    }
}

/// What a route's `context_extensions` say of the filter's `with_request_body`, which a request does not show.
private struct BodySettings {
    /// What the shipped configuration has.
    private static let usualMaxRequestBytes = 65_536

    let showsBodies: Bool
    let maxRequestBytes: Int

    init(bodies: String?, maxRequestBytes limit: String?) throws(CallFailure) {
        guard let maxRequestBytes = limit.map({ Int($0) }) ?? Self.usualMaxRequestBytes else {
            throw .invalidArgument(
                "max_request_bytes in context_extensions must be a number, and is \(quoted(limit ?? ""))")
        }
        self.maxRequestBytes = maxRequestBytes
        showsBodies = bodies == "shown"
    }
}

/// A decision as Envoy wants it. attestd's own answers go as a denied response with their status, even 200.
package struct EnvoyResponse: WireEncodable {
    private let decision: CheckResponse

    package init(_ decision: CheckResponse) {
        self.decision = decision
    }

    package var encoded: [UInt8] {
        Authz__Response.encode { wire, arena in
            let forApp = decision.headersForApp.map(arena.overwriting)
            guard let answer = decision.answer else {
                wire.status = arena.code(Status.Code.ok.rawValue)
                wire.ok_response = arena.make(Authz__Allowed.self) { allowed in
                    let forBackend = decision.headersForBackend.map(arena.overwriting)
                    arena.setList(count: &allowed.n_headers, items: &allowed.headers, to: forBackend)
                    arena.setList(
                        count: &allowed.n_response_headers_to_add, items: &allowed.response_headers_to_add, to: forApp)
                }
                return
            }
            wire.status = arena.code(Status.Code.permissionDenied.rawValue)
            wire.denied_response = arena.make(Authz__Denied.self) { denied in
                denied.status = arena.code(answer.status)
                denied.body = arena.bytes(answer.json)
                arena.setList(count: &denied.n_headers, items: &denied.headers, to: forApp)
            }
        }
    }
}

extension Arena {
    fileprivate func code(_ number: Int) -> UnsafeMutablePointer<Authz__Code> {
        make(Authz__Code.self) { $0.code = UInt32(number) }
    }

    /// Envoy would otherwise add to a header that the device sent, and drop one whose value is empty.
    fileprivate func overwriting(_ header: CheckResponse.Header) -> UnsafeMutablePointer<Authz__HeaderChange>? {
        make(Authz__HeaderChange.self) { change in
            change.header = make(Authz__Entry.self) { entry in
                entry.key = bytes(header.name)
                entry.value = bytes(header.value)
            }
            change.append = make(Authz__Flag.self) { $0.value = 0 }
            change.keep_empty_value = 1
        }
    }
}
