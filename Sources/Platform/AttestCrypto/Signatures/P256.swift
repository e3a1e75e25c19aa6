import CAttestOpenSSL

/// ECDSA verification for keys that are 65-byte X9.62 points.
package enum P256 {
    /// A signature's two numbers, unsigned and with the most significant byte first.
    package struct Signature {
        static let rawSize = 2 * P256.coordinateSize

        package let r: ArraySlice<UInt8>
        package let s: ArraySlice<UInt8>

        package init(r: ArraySlice<UInt8>, s: ArraySlice<UInt8>) {
            self.r = r
            self.s = s
        }

        /// Reads r and s of 32 bytes each, as a JWT has them.
        package init?(raw: [UInt8]) {
            guard raw.count == Self.rawSize else { return nil }
            self.init(r: raw[..<P256.coordinateSize], s: raw[P256.coordinateSize...])
        }
    }

    static let coordinateSize = 32

    /// True if the bytes have the form of a point with both coordinates. They may still be off the curve.
    package static func isUncompressed(_ point: [UInt8]) -> Bool {
        point.count == 1 + 2 * coordinateSize && point[0] == 4
    }

    package static func isPoint(_ point: [UInt8]) -> Bool {
        load(point, into: .current)
    }

    package static func isSignature(_ signature: Signature, ofDigest digest: [UInt8], by point: [UInt8]) -> Bool {
        let scratch = ThreadScratch.current
        guard load(point, into: scratch) else { return false }
        set(scratch.r, to: signature.r)
        set(scratch.s, to: signature.s)
        if attest_p256_verify(scratch.key, digest, Int32(digest.count), scratch.signature) == 1 { return true }
        ERR_clear_error()
        return false
    }

    /// One of our own signatures as r and s, 32 bytes each, as a JWT has them.
    package static func rawSignature(fromDER der: [UInt8]) -> [UInt8] {
        let signature = allocated(try? decodeDER(der) { d2i_ECDSA_SIG(nil, $0, $1) })
        defer { ECDSA_SIG_free(signature) }
        return [ECDSA_SIG_get0_r(signature), ECDSA_SIG_get0_s(signature)].flatMap { number in
            var bytes = [UInt8](repeating: 0, count: 32)
            BN_bn2binpad(number, &bytes, 32)
            return bytes
        }
    }

    /// OpenSSL checks here that the point is on the curve.
    private static func load(_ point: [UInt8], into scratch: ThreadScratch) -> Bool {
        guard isUncompressed(point) else { return false }
        if attest_p256_load(scratch.key, point, point.count, scratch.numbers) == 1 { return true }
        ERR_clear_error()
        return false
    }

    private static func set(_ number: OpaquePointer, to bytes: ArraySlice<UInt8>) {
        _ = bytes.withUnsafeBufferPointer { allocated(BN_bin2bn($0.baseAddress, Int32($0.count), number)) }
    }
}
