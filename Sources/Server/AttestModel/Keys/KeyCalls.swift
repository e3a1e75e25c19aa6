package import AttestVerifier
package import FoundationEssentials

package struct PastFailure: Equatable, Sendable {
    /// The subject that was asked about, or one of its installations. Nil if the server did not say.
    package let subject: Subject?
    package let at: Date
    package let call: CallKind
    /// Nil if the device sent something else in its place.
    package let keyID: KeyID?
    package let verdict: Verdict
    package let labels: RequestLabels
    /// Requests without a proof that are denied in a row, for one action, are one failure.
    package let repeats: UInt32

    package init(
        of subject: Subject?, at: Date, call: CallKind, keyID: KeyID?, verdict: Verdict, labels: RequestLabels = .none,
        repeats: UInt32 = 1
    ) {
        self.subject = subject
        self.repeats = repeats
        self.labels = labels
        self.at = at
        self.call = call
        self.keyID = keyID
        self.verdict = verdict
    }
}

/// All that bears on why a subject is or is not rejected.
package struct Explanation: Equatable, Sendable {
    package let bucket: Int
    package let cohort: Cohort
    /// Oldest first.
    package let keys: [EnrolledKey]
    /// Newest first.
    package let failures: [PastFailure]
    /// Nil unless the subject is blocked.
    package var block: Block?
    package var exemptUntil: Date?
    package var links = SubjectLinks()

    package init(bucket: Int, cohort: Cohort, keys: [EnrolledKey], failures: [PastFailure]) {
        self.bucket = bucket
        self.cohort = cohort
        self.keys = keys
        self.failures = failures
    }

    package var isUnknown: Bool {
        keys.isEmpty && failures.isEmpty && block == nil && exemptUntil == nil && links == SubjectLinks()
    }
}

/// A key as it travels in an export or an import. Nothing in it has been checked.
package struct PortableKey: Equatable, Sendable {
    /// Base64, or empty.
    package var keyID: [UInt8] = []
    package var subject: [UInt8] = []
    package var publicKey: [UInt8] = []
    package var counter: UInt32 = 0
    package var attestedAt: Date?
    package var lastUsedAt: Date?
    package var isRevoked = false
    package var risk: Risk?
    package var receipt: [UInt8] = []
    /// For an import. It is empty if the row does not say.
    package var environment = ""

    package init() {}

    package init(_ key: EnrolledKey, receipt: [UInt8] = []) {
        keyID = Array(key.publicKey.id.description.utf8)
        subject = key.subject.bytes
        publicKey = key.publicKey.point
        counter = key.counter
        attestedAt = key.attestedAt
        lastUsedAt = key.lastUsedAt
        isRevoked = key.isRevoked
        risk = key.risk
        self.receipt = receipt
    }

    /// No less than it takes in a message.
    package var sizeBound: Int {
        keyID.count + subject.count + publicKey.count + receipt.count + 96
    }
}

package struct ImportOutcome: Equatable, Sendable {
    package var importedCount = 0
    /// By position in the request.
    package var problems: [Int: String] = [:]

    package init() {}
}

package struct ExportPage: Equatable, Sendable {
    /// These bound an import too, so that a page can be imported as it is.
    package static let maxKeys = 1000
    package static let maxBytes = (2 << 20) - 1024

    package var keys: [PortableKey]
    /// Empty on the last page.
    package let nextToken: String
    /// A sentence for each stored record that was left out because it cannot be read.
    package var unreadable: [String]
    /// The app's.
    package var environment = ""

    package init(keys: [PortableKey] = [], nextToken: String, unreadable: [String] = []) {
        self.keys = keys
        self.nextToken = nextToken
        self.unreadable = unreadable
    }
}

package struct RefreshOutcome: Equatable, Sendable {
    /// The raw values are the contract's.
    package enum Result: UInt32, Sendable {
        case refreshed = 1
        case tooEarly = 2
        case noData = 3
    }

    package let result: Result
    /// The latest that is known.
    package let risk: Risk?

    package init(result: Result, risk: Risk?) {
        self.result = result
        self.risk = risk
    }
}

package struct SubjectRequest: Equatable, Sendable {
    package let app: String
    package let subject: Subject

    package init(app: String, subject: Subject) {
        self.app = app
        self.subject = subject
    }
}

package struct RevokeKeyRequest: Equatable, Sendable {
    package let app: String
    package let keyID: KeyID
    package let note: String

    package init(app: String, keyID: KeyID, note: String) {
        self.app = app
        self.keyID = keyID
        self.note = note
    }
}

package struct RevokeKeyResponse: Equatable, Sendable {
    package let key: EnrolledKey

    package init(key: EnrolledKey) {
        self.key = key
    }
}

package struct RefreshRiskRequest: Equatable, Sendable {
    package let app: String
    package let keyID: KeyID

    package init(app: String, keyID: KeyID) {
        self.app = app
        self.keyID = keyID
    }
}

package struct ImportKeysRequest: Equatable, Sendable {
    package let app: String
    package let keys: [PortableKey]
    package let isDryRun: Bool

    package init(app: String, keys: [PortableKey], isDryRun: Bool) {
        self.app = app
        self.keys = keys
        self.isDryRun = isDryRun
    }
}

package struct ExportKeysRequest: Equatable, Sendable {
    package let app: String
    package let pageToken: String
    package var omitsReceipts = false
    /// Unless it is 0, only keys with at least this risk metric are exported.
    package var minRisk: UInt32 = 0

    package init(app: String, pageToken: String) {
        self.app = app
        self.pageToken = pageToken
    }
}
