import AttestCrypto
import AttestJSON
import AttestModel
import AttestSupport
import FoundationEssentials

/// What is remembered of another issuer's token that has held.
struct IssuerToken: Sendable {
    /// The subject that Redis last said is not blocked.
    struct Clearance: Sendable {
        /// Its `hashValue`, which is keyed for each process and so cannot be aimed at. It costs far less than `holder`.
        let subjectHash: Int
        let holder: Holder
        /// The Unix second at which Redis was asked.
        let askedAt: UInt32
    }

    let expiresAt: Date
    let keyFingerprint: UInt64
    /// It stands for the token in a rate limit.
    let number: UInt64
    var cleared: Clearance?
    /// Whose quotas it draws on, once that is settled.
    var payer: SubjectTag?
}

/// One provider of one app, and the check of its tokens. It never changes, so workers may use it.
final class Issuer: Sendable {
    private static let maxHeaderSize = 512
    /// The issuer's clock may be ahead of this server's.
    private static let allowanceForClocks: TimeInterval = 60

    let provider: String
    let settings: IssuerSettings
    let keys: IssuerKeys
    /// A digest of all that a token is checked against.
    private let scope: [UInt8]

    init(provider: String, settings: IssuerSettings, keys: IssuerKeys, appScope: [UInt8]) {
        self.provider = provider
        self.settings = settings
        self.keys = keys
        let texts = [provider, settings.name, settings.audience] + (settings.allowedSubs ?? [])
        scope = sha256(appScope, texts.flatMap { sha256(Array($0.utf8)) })
    }

    func cacheKey(of token: [UInt8]) -> Digest {
        var hasher = SHA256Hasher()
        hasher.add(scope)
        // A token that is too long to hold gets a key under which nothing is ever stored.
        if token.count <= TokenAuthority.maxTokenSize { hasher.add(token) }
        return hasher.digest()
    }

    /// It takes a signature, so use a worker. The caller must check the expiry at each use.
    func check(_ token: [UInt8], against known: [IssuerKey], at now: Date) throws(Unverified) -> IssuerToken {
        guard token.count <= TokenAuthority.maxTokenSize, let parts = JWT.Parts(token) else {
            throw .tokenInvalid(expected: "a JWT", seen: "\(token.count) bytes of something else")
        }
        let header = try TokenHeader(parts.encodedHeader, atMost: Self.maxHeaderSize)
        guard let key = known.first(where: { $0.id == header.keyID && header.isFor($0.algorithm) }) else {
            keys.bringFetchForward()
            throw .tokenInvalid(
                expected: "the kid and alg of one of the issuer's keys", seen: quoted(header.keyID, limit: 64))
        }
        // The claims are parsed only once they are known to be the issuer's.
        guard key.hasSigned(parts) else { throw .tokenInvalid(expected: "a signature by that key", seen: "another") }
        let claims = try TokenClaims(parts.claims)
        try check(claims, at: now)
        let number = sha256(scope, parts.digest).prefix(8).bigEndianValue
        return IssuerToken(expiresAt: claims.expiresAt, keyFingerprint: key.fingerprint, number: number)
    }

    private func check(_ claims: TokenClaims, at now: Date) throws(Unverified) {
        try claims.expect("iss", isOneOf: [settings.name])
        if !claims.json.strings("aud").contains(Array(settings.audience.utf8)) {
            try claims.expect("aud", isOneOf: [settings.audience])
        }
        if let allowedSubs = settings.allowedSubs { try claims.expect("sub", isOneOf: allowedSubs) }
        let latestStart = now.timeIntervalSince1970 + Self.allowanceForClocks
        if claims.json.has("nbf"), claims.json.number("nbf") ?? .infinity > latestStart {
            throw .tokenInvalid(expected: "an nbf that has passed", seen: "another")
        }
    }
}
