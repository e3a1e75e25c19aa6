import AttestCrypto
import AttestModel
import AttestSupport
import FoundationEssentials

/// A key in the commands' JSON and in an export, with the contract's field names. None may change.
struct KeyJSON: Encodable {
    struct RiskJSON: Encodable {
        let metric: UInt32
        let reportedAt: String
    }

    static let exportFormat = 1

    /// On every line of an export, so that a part of one is an export too.
    let format: Int?
    let keyId: String
    let subject: String
    let publicKey: String
    let counter: UInt32
    let attestedAt: String?
    let lastUsedAt: String?
    let revoked: Bool
    let risk: RiskJSON?
    let receipt: String?

    let environment: String?

    init(_ key: PortableKey, format: Int? = nil, environment: String = "") {
        self.environment = environment.isEmpty ? nil : environment
        self.format = format
        keyId = String(decoding: key.keyID, as: UTF8.self)
        subject = String(decoding: key.subject, as: UTF8.self)
        publicKey = Base64.encode(key.publicKey)
        counter = key.counter
        revoked = key.isRevoked
        attestedAt = key.attestedAt?.preciseRFC3339
        lastUsedAt = key.lastUsedAt?.rfc3339
        risk = key.risk.map { RiskJSON(metric: $0.metric, reportedAt: $0.reportedAt.preciseRFC3339) }
        receipt = key.receipt.isEmpty ? nil : Base64.encode(key.receipt)
    }
}
