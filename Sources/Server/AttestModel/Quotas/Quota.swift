package import FoundationEssentials

/// One quota, as the configuration describes it.
package struct QuotaSettings: Sendable {
    package static let maxLimit: UInt64 = 1 << 50
    package static let maxCost: UInt64 = 1 << 40
    /// A count stops here, since Redis's scripts reckon exactly only up to 2^53.
    package static let maxUsed: UInt64 = 1 << 52

    package let name: String
    package let limit: UInt64
    package let window: QuotaWindow
    package var isPerApp = false
    package var tiers: [String: UInt64] = [:]
    package var isShadow = false

    package init(name: String, limit: UInt64, window: QuotaWindow) {
        self.name = name
        self.limit = limit
        self.window = window
    }

    package static func checked(cost: UInt64) throws(CallFailure) -> UInt64 {
        guard cost <= maxCost else { throw .invalidArgument("cost may be at most \(maxCost), and is \(cost)") }
        return cost
    }
}

/// One quota, as it stands for a subject.
package struct Quota: Equatable, Sendable {
    package let name: String
    package let limit: UInt64
    package var used: UInt64
    package let span: QuotaWindow.Span
    package let isPerApp: Bool
    package let isShadow: Bool

    package init(name: String, limit: UInt64, used: UInt64, span: QuotaWindow.Span, isPerApp: Bool, isShadow: Bool) {
        self.name = name
        self.limit = limit
        self.used = used
        self.span = span
        self.isPerApp = isPerApp
        self.isShadow = isShadow
    }

    package var remaining: UInt64 {
        limit - min(limit, used)
    }

    /// An app learns nothing of a budget that all share, or of a quota that is only being tried.
    package var isShownToApp: Bool {
        !isPerApp && !isShadow
    }
}

package struct Tier: Equatable, Sendable {
    package let name: String
    /// Nil for never.
    package let until: Date?

    package init(name: String, until: Date?) {
        self.name = name
        self.until = until
    }
}

/// A subject's tier and what it has used, as they travel in an export or an import.
package struct Allowance: Equatable, Sendable {
    package struct Use: Equatable, Sendable {
        package let quota: String
        package let window: String
        package let windowStart: Date
        package let used: UInt64

        package init(quota: String, window: String, windowStart: Date, used: UInt64) {
            self.quota = quota
            self.window = window
            self.windowStart = windowStart
            self.used = used
        }
    }

    package var tier: Tier?
    package var uses: [Use]

    package init(tier: Tier? = nil, uses: [Use] = []) {
        self.tier = tier
        self.uses = uses
    }

    /// Far more than it takes in a message, since a reader also bounds the memory for a message's structs.
    package var sizeBound: Int {
        512 * (1 + uses.count)
    }
}

extension SubjectTag {
    /// What the counts of an app's own quotas are kept under.
    package static let wholeApp = SubjectTag(stored: [UInt8](repeating: 0, count: size))
}
