import AttestSupport
import CAttestHTTP

package struct HTTPResponse: Sendable {
    private static let noContent = 204

    package let status: Int
    package var headers: [(name: String, value: String)]
    package let body: [UInt8]

    package init(_ status: Int, headers: [(name: String, value: String)], body: [UInt8]) {
        self.status = status
        self.headers = headers
        self.body = body
    }

    package init(_ status: Int, json: String) {
        let headers = [("Content-Type", "application/json"), ("Cache-Control", "no-store")]
        self.init(status, headers: headers, body: Array(json.utf8))
    }

    package init(_ status: Int, error message: String) {
        self.init(status, json: #"{"error":\#(jsonString(message))}"#)
    }

    /// The response on the wire. `isLast` says that the connection closes after it.
    func encoded(for framing: RequestFraming, isLast: Bool) -> [UInt8] {
        var bytes: [UInt8] = []
        let usualHeadSize = 384
        bytes.reserveCapacity(usualHeadSize + body.count)
        bytes.append(text: "HTTP/1.1 \(status) ")
        bytes += attest_http_reason(Int32(status)).bytes
        for (name, value) in headers { bytes.append(header: name, value) }
        if status != Self.noContent { bytes.append(header: "Content-Length", "\(body.count)") }
        if isLast {
            bytes.append(header: "Connection", "close")
        } else if framing.isOldVersion {
            bytes.append(header: "Connection", "keep-alive")
        }
        bytes.append(text: "\r\n\r\n")
        if !framing.wantsOnlyHeaders { bytes += body }
        return bytes
    }
}

extension [UInt8] {
    fileprivate mutating func append(text: String) {
        var text = text
        text.withUTF8 { append(contentsOf: $0) }
    }

    /// It ends the line before. What is not printable is left out of the value, so that no value can start a header.
    fileprivate mutating func append(header name: String, _ value: String) {
        append(text: "\r\n")
        append(text: name)
        append(text: ": ")
        var value = value
        value.withUTF8 { bytes in
            if bytes.allSatisfy(\.isPrintable) {
                append(contentsOf: bytes)
            } else {
                append(contentsOf: bytes.filter(\.isPrintable))
            }
        }
    }
}
