package struct SpendRequest: Equatable, Sendable {
    package let app: String
    package let subject: Subject
    package let action: String
    /// 0 is the action's own.
    package let cost: UInt64

    package init(app: String, subject: Subject, action: String, cost: UInt64) {
        self.app = app
        self.subject = subject
        self.action = action
        self.cost = cost
    }
}

package struct SpendResponse: Equatable, Sendable {
    package let allow: Bool
    package var charge = ""
    package var quotas: [Quota] = []
    /// Those that had too little left, with any in shadow mode.
    package var exceeded: [Quota] = []
    package var retryAfter: Duration?

    package init(allow: Bool) {
        self.allow = allow
    }
}

package struct SettleRequest: Equatable, Sendable {
    package let app: String
    package let charge: [UInt8]
    package let cost: UInt64

    package init(app: String, charge: [UInt8], cost: UInt64) {
        self.app = app
        self.charge = charge
        self.cost = cost
    }
}

package struct SettleResponse: Equatable, Sendable {
    package let hasChanged: Bool

    package init(hasChanged: Bool) {
        self.hasChanged = hasChanged
    }
}

package struct GetQuotasRequest: Equatable, Sendable {
    package let app: String
    package let subject: Subject

    package init(app: String, subject: Subject) {
        self.app = app
        self.subject = subject
    }
}

package struct GetQuotasResponse: Equatable, Sendable {
    package let quotas: [Quota]
    package let tier: Tier?

    package init(quotas: [Quota], tier: Tier?) {
        self.quotas = quotas
        self.tier = tier
    }
}

package struct SetTierRequest: Equatable, Sendable {
    package let app: String
    package let subject: Subject
    package let tier: Tier?
    package let note: String

    package init(app: String, subject: Subject, tier: Tier?, note: String) {
        self.app = app
        self.subject = subject
        self.tier = tier
        self.note = note
    }
}

package struct SetTierResponse: Equatable, Sendable {
    package init() {}
}
