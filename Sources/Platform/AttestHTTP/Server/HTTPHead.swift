package import AttestNetworking
import CAttestHTTP

/// A request without its body. It points into the connection's buffer, so it is valid only while it is being routed.
package struct HTTPHead {
    package typealias HeaderVisitor = (_ name: UnsafeRawBufferPointer, _ value: UnsafeRawBufferPointer) -> Void

    /// The DNS names and URIs in the client's verified certificate.
    package let certificateNames: [[UInt8]]
    let parsed: attest_http_head
    package internal(set) var peer: Endpoint?

    package var method: UnsafeRawBufferPointer {
        parsed.method.bytes
    }

    /// The path and the query, as they were sent.
    package var target: UnsafeRawBufferPointer {
        parsed.target.bytes
    }

    /// Without its query, and with its escapes.
    package var path: UnsafeRawBufferPointer {
        UnsafeRawBufferPointer(rebasing: target.prefix { $0 != UInt8(ascii: "?") })
    }

    package func forEachHeader(_ visit: HeaderVisitor) {
        for field in UnsafeBufferPointer(start: parsed.fields, count: parsed.field_count) {
            visit(field.name.bytes, field.value.bytes)
        }
    }
}

extension attest_http_text {
    init(_ bytes: UnsafeRawBufferPointer) {
        self.init(start: bytes.baseAddress, size: bytes.count)
    }

    var bytes: UnsafeRawBufferPointer {
        UnsafeRawBufferPointer(start: start, count: size)
    }
}
