package import AttestModel
import AttestSupport

// How every front writes a decision as HTTP headers.
extension CheckResponse {
    package typealias Header = (name: String, value: String)

    private static let methodNotAllowed = 405

    /// What goes on the response to the app, whoever writes that.
    package var headersForApp: [Header] {
        guard let quotas else { return headersOfDecision }
        return headersOfDecision + quotas.headers
    }

    var headersOfDecision: [Header] {
        var headers: [Header] = [("App-Attest-Result", result)]
        if advice != .none { headers.append(("App-Attest-Action", advice.name)) }
        if let staleFor = verdict?.staleFor { headers.append(("App-Attest-Stale-For", "\(Int(staleFor.inSeconds))")) }
        // A cache would repeat the advice to other clients, and make each of them replace a healthy key.
        if advice != .none || answer != nil { headers.append(("Cache-Control", "no-store")) }
        guard let answer else { return headers }
        let isOverQuota = verdict?.reason == .quotaExceeded
        if let retryAfter, advice == .retryLater || isOverQuota {
            headers.append(("Retry-After", "\(max(1, Int(retryAfter.inSeconds.rounded(.up))))"))
        }
        if answer.status == Self.methodNotAllowed { headers.append(("Allow", "POST")) }
        return headers + [("Content-Type", isOverQuota ? "application/problem+json" : "application/json")]
    }

    /// What a gateway tells the backend. All are always there, so that they overwrite any that a device sent.
    package var headersForBackend: [Header] {
        let subjectText = percentEncoded(subject?.bytes ?? []) { byte in
            switch Unicode.Scalar(byte) {
            case "0"..."9", "A"..."Z", "a"..."z", ":", "-", ".", "_", "~": true
            default: false
            }
        }
        return [
            ("Attestd-Verified", verdict?.isVerified == true ? "true" : "false"),
            ("Attestd-Reason", verdict?.reason.name ?? ""), ("Attestd-Subject", subjectText),
            ("Attestd-Key-Id", keyID), ("Attestd-Risk", risk.map { "\($0.metric)" } ?? ""),
            ("Attestd-Provider", provider), ("Attestd-Charge", quotas?.charge ?? ""),
        ]
    }

    private var result: String {
        if isDenied { return "denied" }
        return verdict?.isVerified == true ? "verified" : "allowed"
    }
}
