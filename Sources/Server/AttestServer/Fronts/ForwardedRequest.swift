import AttestAPI
import AttestHTTP
import AttestModel
import AttestSupport

// How a gateway describes an app's request to the HTTP front.

/// A path of the HTTP front: `/v1/APP/`, an endpoint, and what that endpoint takes.
///
/// Each kind of gateway has an endpoint of its own. A header could not choose among them, since a device can send any.
struct CheckPath {
    enum Endpoint: Equatable {
        /// `check[/ACTION]`: the body is the app's.
        case check
        /// `check-headers[/ACTION]`: the gateway shows no body.
        case checkHeaders
        /// `nginx[/ACTION]`: as `check`, and an answer of "serve" sends nginx on to a named location.
        case nginx
        /// `app-calls/PATH`: the method, and the path and query that follow, are those of one of the app's own calls.
        case appCalls(target: [UInt8])
    }

    static let usage = "/v1/APP/ and check, check-headers or nginx with an optional /ACTION, or app-calls/PATH"

    let app: String
    let endpoint: Endpoint
    private(set) var action = ""

    init?(of head: HTTPHead) {
        let path = head.path
        var rest = path
        func nextPart() -> UnsafeRawBufferPointer {
            let part = UnsafeRawBufferPointer(rebasing: rest.prefix { $0 != UInt8(ascii: "/") })
            rest = UnsafeRawBufferPointer(rebasing: rest.dropFirst(part.count + 1))
            return part
        }
        guard nextPart().isEmpty, nextPart().equals("v1") else { return nil }
        app = String(name: nextPart())
        let name = nextPart()
        if name.equals("app-calls"), !rest.isEmpty {
            let slashBeforeRest = path.count - rest.count - 1
            endpoint = .appCalls(target: Array(head.target[slashBeforeRest...]))
            return
        }
        if name.equals("check") {
            endpoint = .check
        } else if name.equals("check-headers") {
            endpoint = .checkHeaders
        } else if name.equals("nginx") {
            endpoint = .nginx
        } else {
            return nil
        }
        action = String(name: rest)
    }
}

struct ForwardedHeaders {
    private(set) var method = OnlyHeader()
    private(set) var uri = OnlyHeader()
    private(set) var subject = OnlyHeader()
    private(set) var ofApp = AppHeaders()

    /// The names are in lower case.
    init(in head: HTTPHead, subjectHeader: String?, providerHeaders: [String]) {
        head.forEachHeader { name, value in
            if name.equalsIgnoringCase("x-forwarded-method") { method.add(value) }
            if name.equalsIgnoringCase("x-forwarded-uri") { uri.add(value) }
            if let subjectHeader, Self.isSame(name, as: subjectHeader) { subject.add(value) }
            guard !ofApp.add(name: name, value: value) else { return }
            if providerHeaders.contains(where: { Self.isSame(name, as: $0) }) {
                ofApp.addOther(name: Array(name), value: Array(value))
            }
        }
    }

    private static func isSame(_ name: UnsafeRawBufferPointer, as wanted: String) -> Bool {
        name.count == wanted.utf8.count && name.lazy.map(\.lowercased).elementsEqual(wanted.utf8)
    }
}
