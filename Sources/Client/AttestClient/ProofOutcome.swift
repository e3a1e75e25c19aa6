import Foundation

/// What the server tells an app to do about a proof that failed. The raw values are those of `App-Attest-Action`.
enum Advice: String, Sendable {
    case newChallenge = "NEW_CHALLENGE"
    case newKey = "NEW_KEY"
    case newToken = "NEW_TOKEN"
    case signRequest = "SIGN_REQUEST"
    case retryLater = "RETRY_LATER"
}

/// What the server has said about a request's proof, be it in headers or through the app's own backend.
struct ProofOutcome: Sendable {
    let isVerified: Bool
    let isDenied: Bool
    /// It is no denial of the proof, so no other proof can cure it.
    let isOverQuota: Bool
    let advice: Advice?
    let retryAfter: TimeInterval?
    /// For how long the server has verified nothing over the proof's challenge.
    let staleFor: TimeInterval?

    init(header: (String) -> String?) {
        isVerified = header("App-Attest-Result") == "verified"
        let wasRefused = header("App-Attest-Result") == "denied"
        isOverQuota = wasRefused && header("Content-Type")?.hasPrefix("application/problem+json") == true
        isDenied = wasRefused && !isOverQuota
        retryAfter = header("Retry-After").flatMap { Int($0) }.map(TimeInterval.init)
        staleFor = header("App-Attest-Stale-For").flatMap { UInt($0) }.map(TimeInterval.init)
        // A shared cache says how old its copy is, and one that revalidates keeps the headers that the server leaves out.
        let age = header("Age").flatMap { Int($0) } ?? 0
        let isAboutAnotherProof = age > 0 || isVerified
        advice = isAboutAnotherProof ? nil : header("App-Attest-Action").flatMap(Advice.init)
    }

    init(_ verdict: AttestVerdict) {
        isVerified = verdict.isVerified
        isDenied = !verdict.isAllowed
        isOverQuota = false
        retryAfter = verdict.retryAfter
        staleFor = nil
        advice =
            switch verdict.action {
            case .nothing, .useKey: nil
            case .newChallenge: .newChallenge
            case .newKey: .newKey
            case .retryLater: .retryLater
            }
    }
}
