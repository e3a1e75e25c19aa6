import AttestSupport
package import AttestVerifier
package import FoundationEssentials

/// Apple's approximate count of the keys attested on a key's device in 30 days.
package struct Risk: Equatable, Sendable {

    /// The time of a metric that came without one, as in a token.
    package static let unknownTime = Date(timeIntervalSince1970: 0)

    package let metric: UInt32
    package let reportedAt: Date

    package init(metric: UInt32, reportedAt: Date) {
        self.metric = metric
        self.reportedAt = reportedAt
    }

    /// Nil for the receipt of an attestation, which has no metric.
    package init?(in receipt: VerifiedReceipt) {
        guard let metric = receipt.riskMetric else { return nil }
        self.init(metric: metric, reportedAt: receipt.createdAt)
    }

}
