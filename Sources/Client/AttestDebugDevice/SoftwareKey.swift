#if canImport(FoundationEssentials)
    import FoundationEssentials
#else
    import Foundation
#endif

// The debug device's cryptography, from CryptoKit on Apple's systems and from OpenSSL on Linux.

#if canImport(CryptoKit)
    import CryptoKit

    struct SoftwareKey {
        private let key: P256.Signing.PrivateKey

        init() {
            key = P256.Signing.PrivateKey()
        }

        init?(pkcs8: Data) {
            guard let key = try? P256.Signing.PrivateKey(derRepresentation: pkcs8) else { return nil }
            self.key = key
        }

        var pkcs8: Data { key.derRepresentation }
        var point: Data { key.publicKey.x963Representation }

        func sign(_ message: Data) -> Data? {
            try? key.signature(for: message).derRepresentation
        }
    }

    enum Hashing {
        static func sha256(_ data: Data) -> Data {
            Data(SHA256.hash(data: data))
        }

        static func hmac(_ message: Data, key: Data) -> Data {
            Data(HMAC<SHA256>.authenticationCode(for: message, using: SymmetricKey(data: key)))
        }
    }
#else
    import AttestCrypto

    struct SoftwareKey {
        private let key: SigningKey

        init() {
            key = SigningKey()
        }

        init?(pkcs8: Data) {
            guard let key = try? SigningKey(der: Array(pkcs8)) else { return nil }
            self.key = key
        }

        var pkcs8: Data { Data(key.pkcs8) }
        var point: Data { Data(key.point) }

        func sign(_ message: Data) -> Data? {
            Data(key.sign(Array(message)))
        }
    }

    enum Hashing {
        static func sha256(_ data: Data) -> Data {
            Data(AttestCrypto.sha256(Array(data)))
        }

        static func hmac(_ message: Data, key: Data) -> Data {
            Data(HMACKey(Array(key)).code(of: Array(message)))
        }
    }
#endif
