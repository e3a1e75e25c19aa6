import AttestCrypto
import AttestJSON
import AttestModel
import AttestSupport
import FoundationEssentials

// What every token must be like, whoever issued it.

/// It is parsed before the signature is checked, so anyone can make that happen.
struct TokenHeader {
    let keyID: [UInt8]
    private let json: JSONValue

    init(_ encoded: [UInt8], atMost maxSize: Int) throws(Unverified) {
        guard encoded.count <= maxSize, let text = Base64.decodeStrictlyForURL(encoded),
            let json = try? JSONValue(parsing: text), let keyID = json.string("kid")
        else { throw .tokenInvalid(expected: "a short header with a kid", seen: "another") }
        // Either would promise a check that attestd does not make.
        let isOfAnotherType = json.has("typ") && json.string("typ")?.map(\.uppercased) != Array("JWT".utf8)
        guard !json.has("crit"), !isOfAnotherType else {
            throw .tokenInvalid(expected: "a header without crit, whose typ is JWT if it has one", seen: quoted(text))
        }
        self.json = json
        self.keyID = keyID
    }

    func isFor(_ algorithm: String) -> Bool {
        json.has("alg", algorithm)
    }
}

struct TokenClaims {
    let json: JSONValue
    let expiresAt: Date

    init(_ text: [UInt8]) throws(Unverified) {
        guard let json = try? JSONValue(parsing: text), let expiry = json.number("exp") else {
            throw .tokenInvalid(expected: "claims with exp", seen: "others")
        }
        guard !json.has("cnf") else {
            throw .tokenInvalid(expected: "no cnf, which asks for a check that attestd does not make", seen: "one")
        }
        self.json = json
        expiresAt = Date(timeIntervalSince1970: max(0, expiry))
    }

    func expect(_ name: StaticString, isOneOf values: [String]) throws(Unverified) {
        let claim = json.string(name)
        guard values.contains(where: { claim?.elementsEqual($0.utf8) == true }) else {
            let expected = values.prefix(4).map { quoted($0) }.joined(separator: " or ")
            throw .tokenInvalid(expected: "\(name) \(expected)", seen: claim.map { quoted($0) } ?? "no such text")
        }
    }
}

extension JSONValue {
    func has(_ name: StaticString, _ text: String) -> Bool {
        string(name)?.elementsEqual(text.utf8) == true
    }
}

extension Unverified {
    static func tokenInvalid(expected: String, seen: String) -> Unverified {
        .refused(.tokenInvalid, detail: "token: expected \(expected), saw \(seen)")
    }

    static func tokenExpired(at time: Date) -> Unverified {
        .tokenInvalid(expected: "an unexpired one", seen: "one that expired at \(time.rfc3339)")
    }

    static func providerNotAccepted(_ provider: String) -> Unverified {
        .tokenInvalid(expected: "one that this action accepts", seen: "one of provider \(quoted(provider))")
    }

    static func tooManyWithToken(perMinute: UInt32, wait: Duration) -> Unverified {
        .rateLimited(of: "requests with a token", perMinute: perMinute, wait: wait)
    }
}
