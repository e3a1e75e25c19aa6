import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// What the server's response says about a request's proof.
struct ProofOutcome: Sendable {
    let isVerified: Bool
    let isDenied: Bool
    let recovery: RecoveryAction?
    let retryAfter: TimeInterval?
    /// For how long the server has verified nothing over the proof's challenge.
    let staleFor: TimeInterval?
    /// Whether a cache may have kept it from an earlier request. Release 0.2.0 lets caches keep advice on what it serves.
    let isCacheable: Bool

    init(header: (String) -> String?) {
        isVerified = header("App-Attest-Result") == "verified"
        isDenied = header("App-Attest-Result") == "denied"
        retryAfter = header("Retry-After").flatMap { Int($0) }.map(TimeInterval.init)
        staleFor = header("App-Attest-Stale-For").flatMap { UInt($0) }.map(TimeInterval.init)
        isCacheable = !isDenied && header("Cache-Control")?.contains("no-store") != true
        // A shared cache says how old its copy is, and one that revalidates keeps the headers that the server leaves out.
        let age = header("Age").flatMap { Int($0) } ?? 0
        let isAboutAnotherProof = age > 0 || isVerified
        recovery = isAboutAnotherProof ? nil : header("App-Attest-Action").flatMap(RecoveryAction.init)
    }

    init(_ response: HTTPURLResponse) {
        self.init { response.value(forHTTPHeaderField: $0) }
    }
}
