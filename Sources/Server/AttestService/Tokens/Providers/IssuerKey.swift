import AttestCrypto
import AttestJSON
import AttestSupport
import AttestVerifier

/// One public key of another issuer, from its JSON Web Key Set (RFC 7517).
struct IssuerKey: Sendable {
    private enum Material {
        case rsa(RSAPublicKey)
        case p256(point: [UInt8])
    }

    struct BadSet: Error {
        let cause: String
    }

    private static let maxKeysInASet = 64

    let id: [UInt8]
    /// It differs for any other key or identifier, so a cached token can say which key it rests on.
    let fingerprint: UInt64
    private let material: Material

    /// A set may have keys of other kinds and for other uses, which are left out.
    static func usableKeys(inSet json: [UInt8]) throws(BadSet) -> [IssuerKey] {
        guard let members = try? JSONValue(parsing: json).list("keys") else {
            throw BadSet(cause: "it is not a JSON object with a list named keys")
        }
        guard members.count <= maxKeysInASet else {
            throw BadSet(cause: "it has \(members.count) keys, and attestd takes at most \(maxKeysInASet)")
        }
        return members.compactMap(IssuerKey.init)
    }

    private init?(_ jwk: JSONValue) {
        func number(_ name: StaticString) -> [UInt8] {
            jwk.string(name).flatMap(Base64.decode) ?? []
        }
        guard let id = jwk.string("kid"), !jwk.has("use") || jwk.has("use", "sig") else { return nil }
        self.id = id
        let numbers: [UInt8]
        if jwk.has("kty", "RSA"), let key = RSAPublicKey(modulus: number("n"), exponent: number("e")) {
            material = .rsa(key)
            numbers = number("n") + number("e")
        } else if jwk.has("kty", "EC"), jwk.has("crv", "P-256") {
            numbers = [PublicKey.uncompressedPoint] + number("x") + number("y")
            guard P256.isPoint(numbers) else { return nil }
            material = .p256(point: numbers)
        } else {
            return nil
        }
        fingerprint = sha256(sha256(id), numbers).prefix(8).bigEndianValue
        guard !jwk.has("alg") || jwk.has("alg", algorithm) else { return nil }
    }

    /// The key decides it, so a token cannot choose a weaker one.
    var algorithm: String {
        switch material {
        case .rsa: "RS256"
        case .p256: "ES256"
        }
    }

    func hasSigned(_ token: JWT.Parts) -> Bool {
        switch material {
        case .rsa(let key):
            return token.isSigned(by: key)
        case .p256(let point):
            let check = token.signatureCheck(by: point)
            check?.runWithOpenSSL()
            return check?.holds == true
        }
    }
}
