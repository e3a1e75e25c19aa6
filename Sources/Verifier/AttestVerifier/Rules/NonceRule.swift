import AttestSupport

extension Certificate {
    /// The nonce ties the authenticator data and the client data to Apple's signature.
    func checkNonce(is nonce: [UInt8]) throws(Rejection) {
        let certified = try parsing("nonce", or: .nonceMismatch) { () throws(ParseFailure) in
            try required(appleField(1, in: OID.appleNonce), "one in the leaf certificate")
        }
        guard certified.elementsEqual(nonce) else {
            throw Rejection(
                .nonceMismatch, of: "nonce", expected: "\(hex(nonce)) for this client data",
                seen: "\(hex(certified)) in the certificate")
        }
    }
}
