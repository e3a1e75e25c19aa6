/// The question whether one P-256 signature holds, which can wait to be answered together with others.
///
/// Only this module can set the answer, so no other code can make a signature pass.
package final class SignatureCheck {
    package let signature: P256.Signature
    package let digest: [UInt8]
    package let point: [UInt8]
    /// False until the signature has been checked.
    package internal(set) var holds = false

    /// `digest` is a SHA-256, and `point` is the key in the 65 bytes of X9.62.
    package init(_ signature: P256.Signature, ofDigest digest: [UInt8], by point: [UInt8]) {
        self.signature = signature
        self.digest = digest
        self.point = point
    }

    package func runWithOpenSSL() {
        holds = P256.isSignature(signature, ofDigest: digest, by: point)
    }
}
