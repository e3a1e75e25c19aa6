import AttestSupport

#if canImport(FoundationEssentials)
    package import FoundationEssentials
#else
    package import Foundation
#endif

/// A receipt's fields: an unsorted `SET OF SEQUENCE { INTEGER field, INTEGER version, OCTET STRING value }`.
package struct ReceiptPayload: Sendable {
    private enum Field: UInt64 {
        case appID = 2
        case certificate = 3
        case clientHash = 4
        case type = 6
        case environment = 7
        case createdAt = 12
        case riskMetric = 17
        case notBefore = 19
        case expiresAt = 21
    }

    package let appID: ArraySlice<UInt8>
    package let certificate: Certificate
    package let publicKey: PublicKey
    /// Exact only in a receipt of type `ATTEST`.
    let clientHash: ArraySlice<UInt8>
    let type: ArraySlice<UInt8>
    /// `sandbox` or `production`. Apple does not document it, so no check rests on it.
    package let environment: ArraySlice<UInt8>
    package let createdAt: Date
    package let riskMetric: UInt32?
    package let notBefore: Date?
    package let expiresAt: Date?

    init(_ bytes: [UInt8]) throws(ParseFailure) {
        let fields = try Self.readFields(bytes)
        appID = try required(fields[.appID], "an App ID")
        // The certificate may have expired by the time of a refresh. Only its key matters here.
        certificate = try Certificate(der: Array(required(fields[.certificate], "an attested key")))
        publicKey = try certificate.publicKey()
        environment = fields[.environment] ?? []
        clientHash = fields[.clientHash] ?? []
        type = try required(fields[.type], "a type")
        createdAt = try Self.date(required(fields[.createdAt], "a creation time"))
        riskMetric = try fields[.riskMetric].map(Self.number)
        notBefore = try fields[.notBefore].map(Self.date)
        expiresAt = try fields[.expiresAt].map(Self.date)
    }

    private static func readFields(_ bytes: [UInt8]) throws(ParseFailure) -> [Field: ArraySlice<UInt8>] {
        var entries = try ASN1Reader(inside: .set, filling: bytes[...], rules: .ber)
        var fields: [Field: ArraySlice<UInt8>] = [:]
        while !entries.isAtEnd {
            var entry = try entries.enter(.sequence)
            let number = try entry.read(.integer).content
            guard number.count == 1, let field = Field(rawValue: number.bigEndianValue) else { continue }
            _ = try entry.read(.integer)
            let value = try entry.read(.octetString).content
            guard fields[field] == nil else {
                throw ParseFailure(expected: "each field once", seen: "field \(field.rawValue) twice")
            }
            fields[field] = value
        }
        return fields.filter { !$0.value.isEmpty }
    }

    private static func date(_ text: ArraySlice<UInt8>) throws(ParseFailure) -> Date {
        guard let date = Date(rfc3339: text) else {
            throw ParseFailure(expected: "an RFC 3339 time", seen: quoted(text))
        }
        return date
    }

    private static func number(_ text: ArraySlice<UInt8>) throws(ParseFailure) -> UInt32 {
        guard let number = UInt32(String(decoding: text, as: UTF8.self)) else {
            throw ParseFailure(expected: "a decimal risk metric", seen: quoted(text))
        }
        return number
    }
}
