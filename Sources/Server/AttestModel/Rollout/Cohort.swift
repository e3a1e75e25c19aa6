import AttestCrypto
import AttestSupport

/// Where a subject stands in the rollout. The raw values are the contract's.
package enum Cohort: UInt32, CaseIterable, Sendable {
    case notAdmitted = 1
    case shadow = 2
    case enforced = 3
}

/// The published, sticky bucket of a subject: 0 to 9,999.
package func rolloutBucket(of subject: Subject, inApp name: String) -> Int {
    let bucketCount: UInt64 = 10_000
    let digest = sha256(Array(name.utf8) + [.lineFeed], subject.bytes)
    return Int(digest.prefix(8).bigEndianValue % bucketCount)
}

extension Policy {
    /// The bucket costs a hash, so it is not asked for when everyone is enforced.
    package func cohort(ofBucket bucket: @autoclosure () -> Int) -> Cohort {
        guard enforcePercent < 100 else { return .enforced }
        let bucket = Double(bucket())
        if bucket < (enforcePercent * 100).rounded() { return .enforced }
        return bucket < (admitPercent * 100).rounded() ? .shadow : .notAdmitted
    }

    /// A request without any subject has no bucket, so it is covered only by a percentage of 100.
    package var cohortWithoutSubject: Cohort {
        if enforcePercent >= 100 { return .enforced }
        return admitPercent >= 100 ? .shadow : .notAdmitted
    }

    /// Whether a request with this reason is served.
    package func allows(_ reason: Reason, in cohort: Cohort) -> Bool {
        switch reason {
        case .ok: true
        case .keyRevoked, .subjectBlocked, .quotaExceeded: false
        case .unsupported where allowsUnsupported: true
        case _ where reason.isOutage && failsOpen: true
        default: cohort != .enforced
        }
    }

    /// Whether enforcing everyone would deny it for a fault of the app's. What an operator or an outage causes is not one.
    package func wouldDeny(_ reason: Reason) -> Bool {
        switch reason {
        case .keyRevoked, .subjectBlocked, .quotaExceeded: false
        default: !reason.isOutage && !allows(reason, in: .enforced)
        }
    }

    /// What is wrong with the two percentages, if anything.
    package var percentageProblem: String? {
        guard (0...100).contains(admitPercent) else {
            return "admit_percent must be from 0 to 100, and is \(admitPercent)"
        }
        guard (0...100).contains(enforcePercent) else {
            return "enforce_percent must be from 0 to 100, and is \(enforcePercent)"
        }
        guard enforcePercent > admitPercent else { return nil }
        return "enforce_percent (\(enforcePercent)) may not exceed admit_percent (\(admitPercent)), "
            + "or subjects who cannot enrol would be denied"
    }
}
