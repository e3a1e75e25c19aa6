package import AttestNetworking
import AttestSupport
import CAttestHTTP

/// What an `HTTPServer` serves.
package protocol HTTPHandler {
    /// Judges a request by its head alone, so that nothing of a stranger's body is kept.
    func route(_ head: HTTPHead) -> HTTPRouting
}

package enum HTTPRouting {
    /// It must call its last argument once, on the loop, and may do so before it returns.
    package typealias Work = (_ body: [UInt8], CallLifetime, @escaping (HTTPResponse) -> Void) -> Void

    /// The body is thrown away.
    case answer(HTTPResponse)
    /// The request is a caller's, and the work starts once its body is whole.
    case accept(Work)
}

/// A request without its body. It is valid only while the request is being routed.
package struct HTTPHead {
    package typealias HeaderVisitor = (_ name: UnsafeRawBufferPointer, _ value: UnsafeRawBufferPointer) -> Void

    package let method: String
    /// Without its query, and with its escapes.
    package let path: String
    /// The DNS names and URIs in the client's verified certificate.
    package let certificateNames: [[UInt8]]
    let connection: OpaquePointer

    package func forEachHeader(_ visit: HeaderVisitor) {
        withoutActuallyEscaping(visit) { visit in
            withUnsafePointer(to: visit) { visitor in
                attest_http_each_header(connection, visitHeader, UnsafeMutableRawPointer(mutating: visitor))
            }
        }
    }

    /// The first value of a header.
    func header(_ name: String) -> String? {
        attest_http_header(connection, name).map { String(cString: $0) }
    }
}

private func visitHeader(
    _ visitor: UnsafeMutableRawPointer?, _: MHD_ValueKind, _ name: UnsafePointer<CChar>?, _ nameSize: Int,
    _ value: UnsafePointer<CChar>?, _ valueSize: Int
) -> MHD_Result {
    // libmicrohttpd before 1.0 leaves the white space that follows a value.
    var size = valueSize
    while size > 0, let last = value?[size - 1], last == 0x20 || last == 0x09 { size -= 1 }
    let visit = visitor?.assumingMemoryBound(to: HTTPHead.HeaderVisitor.self).pointee
    visit?(UnsafeRawBufferPointer(start: name, count: nameSize), UnsafeRawBufferPointer(start: value, count: size))
    return attest_http_go_on(true)
}

package struct HTTPResponse {
    package let status: Int
    package var headers: [(name: String, value: String)]
    package let body: String

    package init(_ status: Int, headers: [(name: String, value: String)], body: String) {
        self.status = status
        self.headers = headers
        self.body = body
    }

    package init(_ status: Int, json: String) {
        self.init(status, headers: [("Content-Type", "application/json"), ("Cache-Control", "no-store")], body: json)
    }

    package init(_ status: Int, error message: String) {
        self.init(status, json: #"{"error":\#(jsonString(message))}"#)
    }

    func send(on connection: OpaquePointer, isLast: Bool) -> MHD_Result {
        guard let response = attest_http_response(body, body.utf8.count) else { return attest_http_go_on(false) }
        defer { MHD_destroy_response(response) }
        for (name, value) in headers {
            // libmicrohttpd refuses an empty value. A space reads the same, since clients trim it.
            name.withCString { name in
                _ = (value.isEmpty ? " " : value).withCString { MHD_add_response_header(response, name, $0) }
            }
        }
        if isLast { MHD_add_response_header(response, "Connection", "close") }
        return MHD_queue_response(connection, UInt32(status), response)
    }
}
