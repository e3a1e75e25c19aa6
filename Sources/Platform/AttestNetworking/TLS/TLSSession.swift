import CAttestTLS

/// One connection's TLS, between buffers. The socket moves the bytes.
package final class TLSSession {
    /// OpenSSL's buffers keep their largest size, so they get no more than a record at a time.
    private static let recordSize = 16 * 1024

    private let handle: OpaquePointer?
    private let incoming = BIO_new(BIO_s_mem())
    private let outgoing = BIO_new(BIO_s_mem())
    private var unsealed: [UInt8] = []

    /// With a `server`, this is a client that expects that host's certificate.
    package init(_ context: TLSContext, to server: Endpoint? = nil) {
        handle = SSL_new(context.handle)
        precondition(handle != nil && incoming != nil && outgoing != nil, "out of memory")
        SSL_set_bio(handle, incoming, outgoing)
        guard let server else {
            SSL_set_accept_state(handle)
            return
        }
        SSL_set_connect_state(handle)
        let host = if case .tcp(let host, _) = server { host } else { "localhost" }
        // A name that OpenSSL will not take must fail the handshake, and not go unchecked.
        if attest_tls_expect_host(handle, host) != 1 { SSL_set1_host(handle, "invalid.") }
        ERR_clear_error()
    }

    deinit {
        SSL_free(handle)
    }

    var unsealedCount: Int {
        unsealed.count
    }

    /// The DNS names and URIs in the peer's verified certificate.
    var peerNames: [[UInt8]] {
        var names: [[UInt8]] = []
        withUnsafeMutablePointer(to: &names) { list in
            attest_tls_peer_names(handle, list) { list, name, size in
                list?.assumingMemoryBound(to: [[UInt8]].self).pointee.append(
                    Array(UnsafeRawBufferPointer(start: name, count: Int(size))))
            }
        }
        return names
    }

    func write(_ bytes: UnsafeRawBufferPointer) {
        unsealed.append(contentsOf: bytes)
    }

    /// Appends what is due to go out: the handshake's next step, an alert, or what was written once that may go.
    func seal(into output: inout [UInt8], isLast: Bool) {
        if SSL_in_before(handle) == 1 { SSL_do_handshake(handle) }
        if SSL_is_init_finished(handle) == 1 {
            for start in stride(from: 0, to: unsealed.count, by: Self.recordSize) {
                unsealed[start...].prefix(Self.recordSize).withUnsafeBytes {
                    if SSL_write(handle, $0.baseAddress, Int32($0.count)) <= 0 { ERR_clear_error() }
                }
                drain(into: &output)
            }
            unsealed.removeAll(keepingCapacity: unsealed.capacity <= Self.recordSize)
            if isLast, SSL_shutdown(handle) < 0 { ERR_clear_error() }
        }
        drain(into: &output)
    }

    /// Gives `deliver` the plain text in `bytes`, until it returns false.
    func open(
        _ bytes: UnsafeRawBufferPointer, using buffer: UnsafeMutableRawBufferPointer,
        deliver: (UnsafeRawBufferPointer) -> Bool
    ) throws(TLSFailure) {
        for start in stride(from: 0, to: bytes.count, by: Self.recordSize) {
            BIO_write(
                incoming, bytes.baseAddress?.advanced(by: start), Int32(min(Self.recordSize, bytes.count - start)))
            while true {
                let count = SSL_read(handle, buffer.baseAddress, Int32(buffer.count))
                guard count > 0 else {
                    guard SSL_get_error(handle, count) == SSL_ERROR_WANT_READ else { throw failure(after: count) }
                    break
                }
                guard deliver(UnsafeRawBufferPointer(rebasing: buffer[..<Int(count)])) else { return }
            }
        }
    }

    private func drain(into output: inout [UInt8]) {
        let count = BIO_ctrl_pending(outgoing)
        guard count > 0 else { return }
        output += repeatElement(0, count: count)
        _ = output.withUnsafeMutableBytes {
            BIO_read(outgoing, $0.baseAddress?.advanced(by: $0.count - count), Int32(count))
        }
    }

    private func failure(after result: Int32) -> TLSFailure {
        guard SSL_get_error(handle, result) != SSL_ERROR_ZERO_RETURN else {
            return TLSFailure("the peer closed the connection")
        }
        let verdict = SSL_get_verify_result(handle)
        guard verdict != X509_V_OK else { return TLSFailure(withReason: "TLS failed") }
        ERR_clear_error()
        return TLSFailure(
            "\(TLSFailure.refusedCertificate): \(String(cString: X509_verify_cert_error_string(verdict)))")
    }
}
