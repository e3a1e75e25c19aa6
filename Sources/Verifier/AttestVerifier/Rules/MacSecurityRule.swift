import AttestCrypto
import AttestSupport

/// The key access policy that Apple certifies for a Mac with System Integrity Protection and Full Security.
package let fullSecurityAccessControl =
    "MEAMAjExMDowCQwCb2uhAwEB/zAJDAJvYaEDAQH/MAsMBG9kZWyhAwEB/zAVDARvc2duoAYMBHJzZWMwBaYDAgEB"

extension Certificate {
    // iOS has the access control extension too, with other bytes, so the platform tells which device is a Mac.
    func checkMacSecurity() throws(Rejection) {
        let platform = try parsing("platform in the leaf certificate", or: .certificateInvalid) {
            () throws(ParseFailure) in try appleField(1026, in: OID.appleSystem)
        }
        guard let platform, platform.equals("macosx") else { return }
        let policy = (try? appleField(3, in: OID.appleAccessControl)).map { Base64.encode(Array($0)) }
        guard policy == fullSecurityAccessControl else {
            throw Rejection(
                .macSecurityReduced, of: "Mac's key access policy",
                expected: "that of System Integrity Protection with Full Security",
                seen: policy.map { quoted($0) } ?? "none")
        }
    }
}
