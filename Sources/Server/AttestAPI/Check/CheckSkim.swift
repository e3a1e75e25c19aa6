package import AttestModel
import AttestSupport
import CAttestMessages

/// Reads what chooses the policy for a `Check` whose message the server has no room for, and drops the rest.
package struct CheckSkim {
    package enum Dialect {
        case attestd
        case envoy
    }

    private var scanner: FieldScanner
    private var findings: Findings

    /// `subjectHeaders` are those of all apps, in lower case, since Envoy names the app after the headers.
    package init(of dialect: Dialect, subjectHeaders: [[UInt8]]) {
        let parts = dialect == .attestd ? Part.ofAttestd : Part.ofEnvoy
        findings = Findings(parts: parts, subjectHeaders: subjectHeaders)
        scanner = FieldScanner { path in
            if parts[path] != nil { return .value }
            return parts.keys.contains { $0.starts(with: path) } ? .inner : .none
        }
    }

    package mutating func read(_ piece: UnsafeRawBufferPointer) {
        scanner.read(piece) { path, value, isCut in findings.add(value, at: path, isCut: isCut) }
    }

    /// Call this once the whole message has been read.
    package func app() throws(CallFailure) -> String {
        guard scanner.isWhole else { throw .invalidArgument("the message is not valid protobuf") }
        return findings.app
    }

    /// The request, marked as shed. `subjectHeader` is the header that names the app's subject.
    package func request(subjectHeader: String?) -> CheckRequest {
        let named = subjectHeader.flatMap { findings.subjectsByHeader[Array($0.utf8)]?.value }
        var request = CheckRequest(
            app: findings.app, subject: try? Subject(named ?? findings.subject), action: findings.action,
            http: AppRequest(method: findings.method, path: findings.path, body: .unseen), headers: findings.headers)
        request.wasShed = true
        request.isPathCut = findings.isPathCut
        return request
    }
}

/// The fields that matter, by their numbers in app_attest.proto and in Scripts/envoy.proto.
private enum Part {
    case app, action, subject, method, path
    case header, envoyJoinedHeader, envoyRawHeader, envoyContext

    static let ofAttestd: [FieldScanner.Path: Part] = [
        [1]: .app, [2]: .subject, [3]: .action, [4]: .method, [5]: .path, [6]: .header,
    ]
    static let ofEnvoy: [FieldScanner.Path: Part] = [
        [1, 10]: .envoyContext, [1, 4, 2, 2]: .method, [1, 4, 2, 3]: .envoyJoinedHeader, [1, 4, 2, 4]: .path,
        [1, 4, 2, 13, 1]: .envoyRawHeader,
    ]
}

private struct Findings {
    let parts: [FieldScanner.Path: Part]
    let subjectHeaders: [[UInt8]]

    private(set) var app = ""
    private(set) var action = ""
    private(set) var subject: [UInt8] = []
    private(set) var method: [UInt8] = []
    private(set) var path: [UInt8] = []
    private(set) var isPathCut = false
    private(set) var headers = AppHeaders()
    private(set) var subjectsByHeader: [[UInt8]: OnlyHeader] = [:]

    init(parts: [FieldScanner.Path: Part], subjectHeaders: [[UInt8]]) {
        self.parts = parts
        self.subjectHeaders = subjectHeaders
    }

    mutating func add(_ value: [UInt8], at field: FieldScanner.Path, isCut: Bool) {
        switch parts[field] {
        case .app: app = value.withUnsafeBytes(String.init(name:))
        case .action: action = value.withUnsafeBytes(String.init(name:))
        case .subject: subject = value
        case .method: method = value
        case .path:
            path = value
            isPathCut = isCut && !value.contains(UInt8(ascii: "?"))
        case let part? where !isCut: addEntry(value, as: part)
        default: break
        }
    }

    /// The entries of both dialects' maps have the same numbers.
    private mutating func addEntry(_ encoded: [UInt8], as part: Part) {
        try? Authz__Entry.decode(encoded) { entry in
            let value = entry.content
            if part == .envoyContext {
                if entry.key.buffer.equals("app") { app = value.name }
                if entry.key.buffer.equals("action") { action = value.name }
                return
            }
            headers.add(name: entry.key.buffer, value: value.buffer)
            let name = entry.key.buffer.map(\.lowercased)
            guard part != .header, subjectHeaders.contains(name) else { return }
            subjectsByHeader[name, default: OnlyHeader()].add(value.buffer, mayBeJoined: part == .envoyJoinedHeader)
        }
    }
}
