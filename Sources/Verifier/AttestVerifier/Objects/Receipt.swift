/// A receipt from an attestation or from Apple's server: well formed, and not yet trusted.
public struct Receipt: Sendable {
    /// Apple's are about 4 KB.
    package static let maxSize = 16 * 1024

    let bytes: [UInt8]
    let envelope: SignedData
    package let payload: ReceiptPayload

    /// Reads the receipt's bytes. Apple's server sends them as base64, which the caller decodes.
    public init(_ bytes: some Collection<UInt8>) throws(Rejection) {
        let bytes = Array(bytes)
        self.bytes = bytes
        let envelope = try parsing("receipt", or: .receiptInvalid) { () throws(ParseFailure) in
            try checkSize(of: bytes, atMost: Self.maxSize)
            return try SignedData(bytes)
        }
        self.envelope = envelope
        payload = try parsing("receipt", or: .receiptInvalid) { () throws(ParseFailure) in
            try ReceiptPayload(envelope.content)
        }
    }
}
