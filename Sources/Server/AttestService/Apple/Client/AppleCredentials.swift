import AttestCrypto
import AttestSupport
package import FoundationEssentials

/// A DeviceCheck key, and the JWT that all calls share.
package final class AppleCredentials: Sendable {
    package struct BadKey: Error, CustomStringConvertible {
        package let description: String
    }

    /// Apple's push service wants a token reused for 20 to 60 minutes, and these services state nothing.
    private static let tokenLifetime = 30.0 * 60

    package let teamID: String
    package let keyID: String
    private let key: SigningKey
    private let cached = Locked<(token: String, issuedAt: Date)?>(nil)

    /// The two identifiers must be letters and digits. `pem` is the text of the `.p8` file.
    package init(teamID: String, keyID: String, pem: String) throws(BadKey) {
        self.teamID = teamID
        self.keyID = keyID
        do {
            key = try SigningKey(p256PEM: pem)
        } catch {
            throw BadKey(description: "expected the PRIVATE KEY of a .p8 file from Apple, but \(error)")
        }
    }

    package func token(at now: Date) -> String {
        cached.withLock { cached in
            if let cached, (0..<Self.tokenLifetime).contains(now.timeIntervalSince(cached.issuedAt)) {
                return cached.token
            }
            let claims = #"{"iss":"\#(teamID)","iat":\#(Int(now.timeIntervalSince1970))}"#
            let token = JWT.sign(claims: Array(claims.utf8), under: JWT.encodedHeader(keyID: keyID), with: key)
            cached = (token, now)
            return token
        }
    }
}
