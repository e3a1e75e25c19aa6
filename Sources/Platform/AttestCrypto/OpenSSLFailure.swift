import CAttestOpenSSL

/// Why OpenSSL refused something.
package struct OpenSSLFailure: Error, CustomStringConvertible {
    package let description: String

    init(_ description: String) {
        ERR_clear_error()
        self.description = description
    }

    /// Takes the first reason from this thread's error queue, and leaves the queue empty for the next caller.
    static func fromErrorQueue() -> OpenSSLFailure {
        OpenSSLFailure(ERR_reason_error_string(ERR_peek_error()).map { String(cString: $0) } ?? "no reason given")
    }
}

/// For calls that fail only without memory or with a broken installation, whatever the input.
package func allocated<Handle>(_ handle: Handle?, function: StaticString = #function) -> Handle {
    guard let handle else { fatalError("OpenSSL failed in \(function): \(OpenSSLFailure.fromErrorQueue())") }
    return handle
}

/// The same for a call that returns 1 on success.
package func succeed(_ result: Int32, function: StaticString = #function) {
    guard result == 1 else { fatalError("OpenSSL failed in \(function): \(OpenSSLFailure.fromErrorQueue())") }
}

/// Lends `bytes` to OpenSSL as a read-only stream.
func withReader<Result>(of bytes: [UInt8], _ body: (OpaquePointer) -> Result) -> Result {
    bytes.withUnsafeBytes { buffer in
        // An empty array may have no address, which BIO_new_mem_buf refuses.
        let reader = allocated(
            buffer.isEmpty ? BIO_new(BIO_s_mem()) : BIO_new_mem_buf(buffer.baseAddress, Int32(clamping: buffer.count)))
        defer { BIO_free(reader) }
        return body(reader)
    }
}

/// Runs one of OpenSSL's `i2d` functions.
func derBytes(_ encode: (UnsafeMutablePointer<UnsafeMutablePointer<UInt8>?>) -> Int32) -> [UInt8] {
    var buffer: UnsafeMutablePointer<UInt8>?
    let length = encode(&buffer)
    defer { attest_openssl_free(buffer) }
    return Array(UnsafeBufferPointer(start: allocated(buffer), count: Int(length)))
}

/// Runs one of OpenSSL's `d2i` functions.
func decodeDER(
    _ der: [UInt8], with decode: (UnsafeMutablePointer<UnsafePointer<UInt8>?>, Int) -> OpaquePointer?
) throws(OpenSSLFailure) -> OpaquePointer {
    let handle = der.withUnsafeBufferPointer { buffer in
        var cursor = buffer.baseAddress
        return decode(&cursor, buffer.count)
    }
    guard let handle else { throw .fromErrorQueue() }
    return handle
}
