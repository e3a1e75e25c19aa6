#if canImport(FoundationEssentials)
    public import FoundationEssentials
#else
    public import Foundation
#endif

#if canImport(CryptoKit)
    import CryptoKit
#else
    import CAttestClientDigest
#endif

/// The parts of a request that are signed.
public struct SignedRequest: Sendable {
    /// A method or a path that cannot be signed.
    public struct Invalid: Error, CustomStringConvertible {
        /// What is wrong with it.
        public let description: String
    }

    private static let idempotentMethods = ["GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"]
    private static let smallestUpload = 32 * 1024

    /// Whether serving the request twice does no more than serving it once. At first, it is true for idempotent
    /// methods. Set it for a request that has an idempotency key.
    public var isSafeToRepeat: Bool

    /// Whether its body may take long to send.
    let isUpload: Bool
    private let method: String
    private let path: String
    private let bodyHash: String

    /// `path` is as it goes on the wire: percent-encoded, and with its query.
    public init(method: String, path: String, body: Data = Data()) throws(Invalid) {
        guard Self.fitsOneLine(method), Self.fitsOneLine(path), path.utf8.first == UInt8(ascii: "/") else {
            throw Invalid(description: "the method and the path must be visible ASCII, and the path must start with /")
        }
        self.method = method.uppercased()
        self.path = path
        isSafeToRepeat = Self.isIdempotent(method)
        isUpload = body.count >= Self.smallestUpload
        bodyHash = sha256(body).map { ($0 < 16 ? "0" : "") + String($0, radix: 16) }.joined()
    }

    static func isIdempotent(_ method: String) -> Bool {
        idempotentMethods.contains(method.uppercased())
    }

    /// Shipped apps sign this for good, so it may never change. Another text needs another first line.
    func clientData(challenge: String) -> Data? {
        guard Self.fitsOneLine(challenge) else { return nil }
        return Data(["attestd-v1", challenge, method, path, bodyHash].joined(separator: "\n").utf8)
    }

    private static func fitsOneLine(_ text: String) -> Bool {
        !text.isEmpty && text.utf8.allSatisfy { (0x21...0x7E).contains($0) }
    }
}

func sha256(_ data: Data) -> Data {
    #if canImport(CryptoKit)
        return Data(SHA256.hash(data: data))
    #else
        var digest = [UInt8](repeating: 0, count: 32)
        data.withUnsafeBytes { _ = SHA256($0.baseAddress, $0.count, &digest) }
        return Data(digest)
    #endif
}
