#if canImport(FoundationEssentials)
    public import FoundationEssentials
#else
    public import Foundation
#endif

/// What goes with a request.
public enum AttestProof: Equatable, Sendable {
    /// For `Assert`.
    case assertion(Data, keyID: String, challenge: String)
    /// For `Evaluate`, and for DeviceCheck if there is a token.
    case absent(isUnsupported: Bool, deviceToken: Data?)

    /// One way to carry it over HTTP.
    public var headers: [String: String] {
        switch self {
        case .assertion(let assertion, let keyID, let challenge):
            return [
                "App-Attest-Assertion": assertion.base64EncodedString(), "App-Attest-Key-Id": keyID,
                "App-Attest-Challenge": challenge,
            ]
        case .absent(let isUnsupported, let token):
            let all = [
                "App-Attest-Unsupported": isUnsupported ? "1" : nil, "Device-Check-Token": token?.base64EncodedString(),
            ]
            return all.compactMapValues { $0 }
        }
    }
}
