package import AttestModel
import AttestSupport
import CAttestMessages

extension CheckRequest: WireMessage {
    private static let sha256Size = 32

    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__CheckRequest.decode(bytes) { (wire) throws(CallFailure) in
            guard wire.method.len > 0, wire.path.len > 0 else {
                throw .invalidArgument("method and path must be those of the app's request, and one is empty")
            }
            var headers = AppHeaders()
            for case let entry? in UnsafeBufferPointer(start: wire.headers, count: wire.n_headers) {
                let (name, value) = (entry.pointee.key.buffer, entry.pointee.value.buffer)
                if !headers.add(name: name, value: value) { headers.addOther(name: Array(name), value: Array(value)) }
            }
            let http = AppRequest(method: wire.method.bytes, path: wire.path.bytes, body: try Self.body(of: wire))
            var request = CheckRequest(
                app: wire.app.name, subject: wire.subject.len == 0 ? nil : try Subject(wire.subject),
                action: wire.action.name, http: http, headers: consume headers)
            request.cost = try QuotaSettings.checked(cost: wire.cost)
            return request
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__CheckRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.subject = arena.bytes(subject?.bytes ?? [])
            wire.action = arena.bytes(action)
            wire.cost = cost
            wire.method = arena.bytes(http.method)
            wire.path = arena.bytes(http.path)
            let entries = headers.fields.map { arena.entry($0.name, arena.bytes($0.value)) }
            arena.setList(count: &wire.n_headers, items: &wire.headers, to: entries)
            switch http.body {
            case .whole(let body):
                wire.content_case = ATTESTD__V1__CHECK_REQUEST__CONTENT_BODY
                wire.body = arena.bytes(body)
            case .sha256(let digest):
                wire.content_case = ATTESTD__V1__CHECK_REQUEST__CONTENT_BODY_SHA256
                wire.body_sha256 = arena.bytes(digest)
            case .unseen:
                break
            }
        }
    }

    private static func body(of wire: Attestd__V1__CheckRequest) throws(CallFailure) -> AppRequest.Body {
        switch wire.content_case {
        case ATTESTD__V1__CHECK_REQUEST__CONTENT_BODY:
            return .whole(wire.body.bytes)
        case ATTESTD__V1__CHECK_REQUEST__CONTENT_BODY_SHA256:
            guard wire.body_sha256.len == sha256Size else {
                throw .invalidArgument("body_sha256 must have \(sha256Size) bytes, and has \(wire.body_sha256.len)")
            }
            return .sha256(wire.body_sha256.bytes)
        default:
            return .whole([])
        }
    }
}

extension CheckResponse: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__CheckResponse.decode(bytes) { (wire) throws(CallFailure) in
            let subject = wire.subject.len == 0 ? nil : try Subject(wire.subject)
            let answer = Answer(Int(wire.status), json: wire.body.text)
            guard wire.verdict != nil else {
                let headers = elements(wire.n_response_headers, wire.response_headers)
                let seconds = headers.first { $0.key.buffer.equals("Retry-After") }.flatMap { Int($0.value.text) }
                return CheckResponse(answer, subject: subject, retryAfter: seconds.map { .seconds($0) })
            }
            var response = CheckResponse(try Verdict(wire.verdict), subject: subject)
            response.answer = wire.serve != 0 ? nil : answer
            response.keyID = wire.key_id.text
            response.provider = wire.provider.text
            response.risk = (wire.risk?.pointee).map(Risk.init)
            return response
        }
    }

    /// A message's fields may come in any order, so the part that repeats from call to call is encoded by itself.
    package var encoded: [UInt8] {
        Attestd__V1__CheckResponse.encode(after: usualDecision ?? encodedDecision) { wire, arena in
            wire.subject = arena.bytes(subject?.bytes ?? [])
            wire.key_id = arena.bytes(keyID)
            wire.provider = arena.bytes(provider)
            wire.risk = risk.map(arena.risk)
            guard let quotas else { return }
            wire.charge = arena.bytes(quotas.charge)
            let entries = quotas.headers.map { arena.entry($0.name, arena.bytes($0.value)) }
            arena.setList(count: &wire.n_response_headers, items: &wire.response_headers, to: entries)
        }
    }

    private static let verifiedDecision = CheckResponse(.ok, subject: nil).encodedDecision
    private static let servedInOverload = decisionsInOverload(allow: true)
    private static let deniedInOverload = decisionsInOverload(allow: false)

    private static func decisionsInOverload(allow: Bool) -> [[UInt8]] {
        Verdict.waitsInOverload.map {
            CheckResponse(.overloaded(allow: allow, retryAfter: $0), subject: nil).encodedDecision
        }
    }

    /// One of the decisions that were encoded once, since a busy server gives hardly any other.
    private var usualDecision: [UInt8]? {
        if verdict?.reason == .ok, answer == nil { return Self.verifiedDecision }
        guard verdict?.reason == .overloaded, answer == nil || answer == .denial,
            let position = Verdict.waitsInOverload.firstIndex(of: retryAfter ?? .zero)
        else { return nil }
        return answer == nil ? Self.servedInOverload[position] : Self.deniedInOverload[position]
    }

    private var encodedDecision: [UInt8] {
        Attestd__V1__CheckResponse.encode { wire, arena in
            wire.serve = answer == nil ? 1 : 0
            wire.status = UInt32(answer?.status ?? 0)
            wire.body = arena.bytes(answer?.json ?? "")
            let entries = headersOfDecision.map { arena.entry($0.name, arena.bytes($0.value)) }
            arena.setList(count: &wire.n_response_headers, items: &wire.response_headers, to: entries)
            wire.verdict = verdict.map(arena.verdict)
        }
    }
}

extension Arena {
    fileprivate func entry(_ name: String, _ value: ProtobufCBinaryData) -> UnsafeMutablePointer<
        Attestd__V1__HeaderEntry
    >? {
        make(Attestd__V1__HeaderEntry.self) { wire in
            wire.key = bytes(name)
            wire.value = value
        }
    }
}
