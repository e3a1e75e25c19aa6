import AttestAPI
package import AttestModel
import AttestNetworking
import AttestSupport
import FoundationEssentials

extension ServerClient {
    package func rotateChallengeSecret(_ request: RotateSecretRequest, asJSON: Bool) throws {
        let until = try call(KeyRPC.rotateChallengeSecret, request).oldAcceptedUntil.rfc3339
        let fate =
            request.isImmediate ? "are refused, and their apps fetch new ones" : "hold until \(until) at the latest"
        Console.output.write(
            asJSON
                ? try jsonLine(["old_accepted_until": until])
                : "Rotated the challenge secret. Challenges of the old one \(fate).")
    }
}
