import AttestCrypto

extension Certificate {
    func checkKey(is keyID: KeyID) throws(Rejection) -> PublicKey {
        let key = try parsing("leaf certificate", or: .certificateInvalid, publicKey)
        // No key is stored unless it is on the curve, since crypto_mb would not notice one that is not.
        guard P256.isPoint(key.point) else {
            throw Rejection(.certificateInvalid, of: "certified key", expected: "a point on P-256", seen: "another")
        }
        try key.check(is: keyID)
        return key
    }
}

extension PublicKey {
    func check(is keyID: KeyID) throws(Rejection) {
        guard id == keyID else {
            throw Rejection(.keyIDMismatch, of: "certified key", expected: "\(keyID)", seen: "\(id)")
        }
    }
}

extension AuthenticatorData.Credential {
    func checkID(is keyID: KeyID) throws(Rejection) {
        guard id.elementsEqual(keyID.bytes) else {
            let seen = id.count == keyID.bytes.count ? Base64.encode(Array(id)) : "\(id.count) bytes"
            throw Rejection(.keyIDMismatch, of: "credential", expected: "\(keyID)", seen: seen)
        }
    }
}
