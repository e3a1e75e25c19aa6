import AttestCrypto
import AttestSupport

/// One root, and the paths to it that have been validated. Dates are left to the caller, so none is ever cached.
final class TrustAnchor: Sendable {
    /// A path that OpenSSL validated, from the leaf to the root.
    struct Path {
        let leaf: Certificate
        let leafHandle: X509Handle
        /// The last one is the root.
        let issuers: [Certificate]

        var certificates: [Certificate] {
            [leaf] + issuers
        }
    }

    /// An intermediate whose own path holds, so that only the leaf's signature is left to check.
    private struct CheckedIssuer {
        let store: TrustStore
        let path: [Certificate]
    }

    /// Apple sends two or three. Each one more could cost a signature check.
    static let maxCertificates = 5

    let root: Certificate
    private let store: TrustStore
    private let checkedIssuers = ValidationCache<CheckedIssuer>()
    private let checkedPaths = ValidationCache<Path>()

    init(der: [UInt8]) throws(ParseFailure) {
        root = try Certificate(der: der)
        store = TrustStore(anchor: try Self.handle(for: root))
    }

    /// For a leaf that is seen once, under an intermediate that is seen again and again.
    func path(from leaf: Certificate, through candidates: [Certificate]) throws(ParseFailure) -> Path {
        let handle = try Self.handle(for: leaf)
        if let issuer = checkedIssuers[candidates], (try? issuer.store.findPath(from: handle, through: [])) != nil {
            return Path(leaf: leaf, leafHandle: handle, issuers: issuer.path)
        }
        let handles = try candidates.map(Self.handle)
        let used: [Int]
        do {
            used = try store.findPath(from: handle, through: handles)
        } catch {
            throw ParseFailure(
                expected: "a path to \(root.name)", seen: "a certificate issued by \(leaf.issuerName) (\(error))")
        }
        let issuers = used.map { candidates[$0] } + [root]
        // Name constraints bind every leaf below them, which the shortcut would not see.
        if let first = used.first, !issuers.contains(where: { $0.hasExtension(OID.nameConstraints) }) {
            checkedIssuers[candidates] = CheckedIssuer(store: TrustStore(anchor: handles[first]), path: issuers)
        }
        return Path(leaf: leaf, leafHandle: handle, issuers: issuers)
    }

    /// For a leaf that is itself seen again and again.
    func cachedPath(from leaf: Certificate, through candidates: [Certificate]) throws(ParseFailure) -> Path {
        if let known = checkedPaths[[leaf] + candidates] { return known }
        let path = try path(from: leaf, through: candidates)
        checkedPaths[[leaf] + candidates] = path
        return path
    }

    private static func handle(for certificate: Certificate) throws(ParseFailure) -> X509Handle {
        do {
            return try X509Handle(der: certificate.der)
        } catch {
            throw ParseFailure(expected: "an X.509 certificate", seen: "one that OpenSSL cannot read (\(error))")
        }
    }
}

/// The last few successes, found by the exact bytes of the certificates.
private final class ValidationCache<Value: Sendable>: Sendable {
    /// Apple has one or two of each in use at a time.
    private let capacity = 8
    private let entries = Locked<[(certificates: [[UInt8]], value: Value)]>([])

    subscript(certificates: [Certificate]) -> Value? {
        get {
            let key = certificates.map(\.der)
            return entries.withLock { $0 }.first { $0.certificates == key }?.value
        }
        set {
            let key = certificates.map(\.der)
            entries.withLock { entries in
                entries.removeAll { $0.certificates == key }
                if let newValue { entries = [(key, newValue)] + entries.prefix(capacity - 1) }
            }
        }
    }
}
