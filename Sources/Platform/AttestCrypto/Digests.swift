import AttestSupport
import CAttestOpenSSL

/// A SHA-256 digest that needs no allocation, for use as the key of a table.
package struct Digest: Hashable, Sendable {
    static let size = 32

    fileprivate var words = SIMD4<UInt64>()

    fileprivate init() {}

    /// `bytes` must be the 32 bytes of a digest.
    package init(_ bytes: [UInt8]) {
        precondition(bytes.count == Self.size)
        words = bytes.withUnsafeBytes { $0.loadUnaligned(as: SIMD4<UInt64>.self) }
    }

    /// A part of it, which is spread evenly over digests.
    package var number: UInt64 {
        words[1]
    }

    package func hash(into hasher: inout Hasher) {
        hasher.combine(words[0])
    }
}

/// Computes the SHA-256 of several pieces without joining them first.
package struct SHA256Hasher {
    private var state = SHA256_CTX()

    package init() {
        startOpenSSL()
        succeed(attest_sha256_begin(&state))
    }

    package mutating func add(_ bytes: [UInt8]) {
        succeed(attest_sha256_add(&state, bytes, bytes.count))
    }

    package mutating func add(buffer: UnsafeRawBufferPointer) {
        succeed(attest_sha256_add(&state, buffer.baseAddress, buffer.count))
    }

    package mutating func add(byte: UInt8) {
        var byte = byte
        succeed(attest_sha256_add(&state, &byte, 1))
    }

    package consuming func digest() -> Digest {
        var digest = Digest()
        succeed(attest_sha256_end(&state, &digest.words))
        return digest
    }

    package consuming func bytes() -> [UInt8] {
        var bytes = [UInt8](zeros: Digest.size)
        succeed(attest_sha256_end(&state, &bytes))
        return bytes
    }
}

/// The SHA-256 of `first` followed by `second`.
package func sha256(_ first: [UInt8], _ second: [UInt8] = []) -> [UInt8] {
    var hasher = SHA256Hasher()
    hasher.add(first)
    hasher.add(second)
    return hasher.bytes()
}

/// A key for HMAC-SHA256, for one thread. Preparing a key costs more than using it, so keep this.
package final class HMACKey {
    private let context = allocated(attest_hmac_sha256_context())

    package init(_ key: [UInt8]) {
        succeed(EVP_MAC_init(context, key, key.count, nil))
    }

    deinit {
        EVP_MAC_CTX_free(context)
    }

    package func code(of message: [UInt8]) -> [UInt8] {
        // Without a key, this starts again with the one that it has.
        succeed(EVP_MAC_init(context, nil, 0, nil))
        succeed(EVP_MAC_update(context, message, message.count))
        var code = [UInt8](zeros: Digest.size)
        var length = 0
        succeed(EVP_MAC_final(context, &code, &length, Digest.size))
        return code
    }
}

/// Only for the names that Redis gives to scripts.
package func sha1(_ bytes: [UInt8]) -> [UInt8] {
    var digest = [UInt8](repeating: 0, count: 20)
    succeed(EVP_Digest(bytes, bytes.count, &digest, nil, EVP_sha1(), nil))
    return digest
}

/// For digests of secrets: its time does not depend on where they differ.
package func equalInConstantTime(_ left: [UInt8], _ right: [UInt8]) -> Bool {
    left.count == right.count && CRYPTO_memcmp(left, right, left.count) == 0
}
