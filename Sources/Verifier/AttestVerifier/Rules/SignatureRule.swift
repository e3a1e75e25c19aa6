package import AttestCrypto
import AttestSupport

/// An assertion that waits for its signature to be checked. Until that check has run, the assertion fails.
package struct PendingAssertion {
    package let signature: SignatureCheck
    let authenticatorData: AuthenticatorData
    private let key: PublicKey
    private let clientDataHash: [UInt8]

    init(_ assertion: Assertion, by key: PublicKey, over clientData: ClientData) throws(Rejection) {
        // With any other length, bytes could move between the signed extensions and the hash.
        guard clientData.hash.count == 32 else {
            throw Rejection(
                .signatureInvalid, of: "client data hash", expected: "32 bytes", seen: "\(clientData.hash.count)")
        }
        let numbers = try parsing("signature", or: .signatureInvalid) { () throws(ParseFailure) in
            try P256.Signature(der: assertion.signature)
        }
        signature = SignatureCheck(numbers, ofDigest: assertion.digest(overHash: clientData.hash), by: key.point)
        authenticatorData = assertion.authenticatorData
        self.key = key
        clientDataHash = clientData.hash
    }

    func checkSignature() throws(Rejection) {
        guard signature.holds else {
            throw Rejection(
                .signatureInvalid, of: "signature",
                expected: "one by key \(key.id) over client data whose SHA-256 is \(hex(clientDataHash))",
                seen: "one by another key or over other data")
        }
    }
}

extension Assertion {
    func checkSignature(by key: PublicKey, over clientData: ClientData) throws(Rejection) {
        let pending = try PendingAssertion(self, by: key, over: clientData)
        pending.signature.runWithOpenSSL()
        try pending.checkSignature()
    }

    func isSigned(by key: PublicKey, overHash hash: [UInt8]) -> Bool {
        guard let numbers = try? P256.Signature(der: signature) else { return false }
        return P256.isSignature(numbers, ofDigest: digest(overHash: hash), by: key.point)
    }

    /// The nonce is the message, not the digest, so it is hashed once more.
    fileprivate func digest(overHash hash: [UInt8]) -> [UInt8] {
        sha256(sha256(authenticatorData.bytes, hash))
    }
}

extension P256.Signature {
    private static let maxDERSize = 72
    /// A tag and a length of one byte each, for the sequence and for both integers.
    private static let sizeOfHeaders = 6

    /// Accepts only the one encoding that DER has for the two numbers, as OpenSSL's own reader does.
    init(der: [UInt8]) throws(ParseFailure) {
        try checkSize(of: der, atMost: Self.maxDERSize)
        var numbers = try ASN1Reader(inside: .sequence, filling: der[...])
        let r = try numbers.readUnsignedInteger()
        let s = try numbers.readUnsignedInteger()
        try numbers.finish()
        guard der.count == Self.sizeOfHeaders + r.count + s.count else {
            throw ParseFailure(expected: "the shortest form of each tag", seen: "a longer one")
        }
        self.init(r: r, s: s)
    }
}

extension ASN1Reader {
    fileprivate mutating func readUnsignedInteger() throws(ParseFailure) -> ArraySlice<UInt8> {
        let signBit: UInt8 = 0x80
        let digits = try read(.integer).content
        let isNegative = (digits.first ?? signBit) >= signBit
        // A leading zero is there only to keep the next byte's first bit from being read as a sign.
        let hasSpareZero = digits.first == 0 && (digits.dropFirst().first ?? signBit) < signBit
        guard !isNegative, !hasSpareZero else {
            throw ParseFailure(expected: "a positive integer in its shortest form", seen: hex(digits))
        }
        return digits
    }
}
