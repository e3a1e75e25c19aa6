import AttestCrypto
import AttestJSON
package import AttestModel
import AttestSupport
import AttestVerifier
import FoundationEssentials

/// What a token that holds says. Only `TokenAuthority` makes one.
struct CheckedToken: Equatable, Sendable {
    let expiresAt: Date
    /// The key's identifier, or the provider of a vouched token.
    let source: String
    let subject: Holder
    /// For a token without a key, it is the subject again.
    let key: Holder
    /// In Unix seconds. Once Redis has confirmed the token's key and subject, it is as good as one that was issued then.
    var issuedAt: UInt32
    let riskMetric: UInt32?
    let isVouched: Bool

    var keyID: String {
        isVouched ? "" : source
    }

    var provider: String {
        isVouched ? source : ""
    }
}

/// A token that waits for its signature to be checked. Until that check has run, the token fails.
struct PendingToken {
    let signature: SignatureCheck
    fileprivate let signer: TokenKey
    fileprivate let claims: [UInt8]
}

/// Signs tokens with its first key, and accepts those of any of its keys. Both take a signature, so use a worker.
package final class TokenAuthority: Equatable, Sendable {
    /// Ours have about 400 bytes, and twice that with the longest subject.
    static let maxTokenSize = 4096
    /// Ours have 86 bytes.
    private static let maxHeaderSize = 256

    package let issuer: String
    package let keys: [TokenKey]
    /// The header of our own tokens for each key, in the same order.
    private let headers: [[UInt8]]
    /// The tokens that have held, so that each costs one signature check however often it is used. Their expiry is
    /// not judged here. They go with this authority, so none outlives a key that has been dropped.
    let checked = RecentCache<CheckedToken>()

    /// `keys` may not be empty.
    package init(keys: [TokenKey], issuer: String) {
        self.keys = keys
        self.issuer = issuer
        headers = keys.map { JWT.encodedHeader(keyID: $0.id) }
    }

    package static func == (left: TokenAuthority, right: TokenAuthority) -> Bool {
        left.keys == right.keys && left.issuer == right.issuer
    }

    /// The public keys as a JSON Web Key Set.
    package var jwks: String {
        #"{"keys":[\#(keys.map(\.jwk).joined(separator: ","))]}"#
    }

    func issue(for key: EnrolledKey, in app: AppSettings, at now: Date) -> Token? {
        var claims = claims(for: key.subject, audience: app.name, in: app, at: now)
        claims.keyID = key.publicKey.id.description
        claims.risk = key.risk?.metric
        return sign(claims)
    }

    /// Its audience is not the app's, so no outside verifier takes it for App Attest.
    func vouch(for subject: Subject, as provider: String, in app: AppSettings, at now: Date) -> Token? {
        sign(claims(for: subject, audience: "\(app.name)/\(provider)", in: app, at: now))
    }

    private func claims(for subject: Subject, audience: String, in app: AppSettings, at now: Date) -> IssuedClaims {
        let issuedAt = Int64(now.timeIntervalSince1970)
        return IssuedClaims(
            issuer: issuer, audience: audience, subject: subject.text, issuedAt: issuedAt,
            expiresAt: issuedAt + Int64(app.tokenLifetime.inSeconds.rounded(.up)), environment: app.environment.rawValue
        )
    }

    private func sign(_ claims: IssuedClaims) -> Token? {
        let encoder = JSONEncoder()
        encoder.outputFormatting = .withoutEscapingSlashes
        guard let json = try? encoder.encode(claims) else { return nil }
        return Token(
            text: JWT.sign(claims: Array(json), under: headers[0], with: keys[0].signingKey),
            expiresAt: Date(timeIntervalSince1970: Double(claims.expiresAt)))
    }

    /// A checked token is found only by all of its text, together with the app and the subject that it was checked for.
    static func cacheKey(of token: [UInt8], for subject: Subject, in app: AppRules) -> Digest {
        // Neither an app's name nor a subject can hold a line feed, so no two inputs give the same text.
        var hasher = SHA256Hasher()
        hasher.add(app.scope)
        hasher.add(subject.bytes)
        hasher.add(byte: .lineFeed)
        // A token that is too long to hold is not worth hashing. It gets a key under which nothing is ever stored.
        if token.count <= maxTokenSize { hasher.add(token) }
        return hasher.digest()
    }

    /// The steps before the signature.
    func beginChecking(_ token: [UInt8]) throws(Unverified) -> PendingToken {
        guard token.count <= Self.maxTokenSize, let parts = JWT.Parts(token) else {
            throw .tokenInvalid(
                expected: "a JWT with an ES256 signature", seen: "\(token.count) bytes of something else")
        }
        let key = try key(namedIn: parts.encodedHeader)
        guard let signature = parts.signatureCheck(by: key.point) else {
            throw .tokenInvalid(expected: "an ES256 signature", seen: "one of another size")
        }
        return PendingToken(signature: signature, signer: key, claims: parts.claims)
    }

    /// The remaining steps, once the signature's check has run. The caller must check the expiry at each use.
    func finishChecking(_ token: PendingToken, of subject: Subject, in rules: AppRules) throws(Unverified)
        -> CheckedToken
    {
        let app = rules.settings
        // The claims are parsed only once they are known to be ours.
        guard token.signature.holds else {
            throw .tokenInvalid(expected: "a signature by key \(token.signer.id)", seen: "another")
        }
        let claims = try TokenClaims(token.claims)
        try claims.expect("iss", isOneOf: [issuer])
        let provider = rules.vouchingProviders.first { claims.json.has("aud", "\(app.name)/\($0)") }
        if provider == nil { try claims.expect("aud", isOneOf: [app.name]) }
        try claims.expect("env", isOneOf: [app.environment.rawValue])
        // The message does not name the token's own subject, which is not this caller's business.
        guard claims.json.string("sub") == subject.bytes else {
            throw .tokenInvalid(expected: "one of subject \(quoted(subject.bytes))", seen: "another's")
        }
        let keyID = claims.json.string("key_id") ?? []
        let holder = Holder(subject.tag, in: rules)
        return CheckedToken(
            expiresAt: claims.expiresAt, source: provider ?? String(decoding: keyID, as: UTF8.self), subject: holder,
            key: (try? KeyID(base64: keyID)).map { Holder($0, in: rules) } ?? holder,
            issuedAt: claims.json.integer("iat", as: UInt32.self) ?? 0,
            riskMetric: claims.json.integer("risk", as: UInt32.self), isVouched: provider != nil)
    }

    private func key(namedIn encodedHeader: [UInt8]) throws(Unverified) -> TokenKey {
        if let position = headers.firstIndex(of: encodedHeader) { return keys[position] }
        let header = try TokenHeader(encodedHeader, atMost: Self.maxHeaderSize)
        guard header.isFor("ES256") else { throw .tokenInvalid(expected: "alg ES256", seen: "another") }
        guard let key = keys.first(where: { $0.id.utf8.elementsEqual(header.keyID) }) else {
            throw .tokenInvalid(expected: "the kid of one of this server's keys", seen: quoted(header.keyID, limit: 64))
        }
        return key
    }
}

private struct IssuedClaims: Encodable {
    enum CodingKeys: String, CodingKey {
        case issuer = "iss"
        case audience = "aud"
        case subject = "sub"
        case issuedAt = "iat"
        case expiresAt = "exp"
        case environment = "env"
        case keyID = "key_id"
        case risk
    }

    let issuer: String
    let audience: String
    let subject: String
    let issuedAt: Int64
    let expiresAt: Int64
    let environment: String
    var keyID: String?
    var risk: UInt32?
}
