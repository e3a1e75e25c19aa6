import AttestCrypto
import AttestModel
import AttestRedis
package import AttestVerifier

/// The names of one app's Redis keys in one environment. docs/reference/storage.md describes the layout.
///
/// What callers and devices send appears only as base64url, so it can neither end a name nor form a hash tag.
package struct Keyspace: Sendable {
    let prefix: String
    private let app: String
    private let root: [UInt8]
    /// A rollout belongs to the app, so a change of environment does not bring back the configuration's enforcement.
    private let appRoot: String

    package init(prefix: String, app: String, environment: AppEnvironment) {
        self.prefix = prefix
        self.app = app
        appRoot = "\(prefix)\(app):"
        root = Array("\(appRoot)\(environment == .production ? "prod" : "dev"):".utf8)
    }

    func key(_ id: KeyID) -> [UInt8] {
        name("key", id.bytes)
    }

    /// It shares its hash tag with the key, so that one script can write both on a Cluster.
    func receipt(_ id: KeyID) -> [UInt8] {
        name("receipt", id.bytes)
    }

    func certificate(digest: [UInt8]) -> [UInt8] {
        name("cert", digest)
    }

    func index(of subject: SubjectTag) -> [UInt8] {
        name("sub", subject.bytes)
    }

    /// The name binds the challenge to its purpose and subject, so that spending it is one DEL.
    func challenge(_ text: [UInt8], for purpose: ChallengePurpose, of subject: Subject) -> [UInt8] {
        // Challenges have one length, so the boundary before the subject cannot move.
        name(purpose == .attest ? "attest" : "assert", sha256(text, subject.bytes))
    }

    /// In the key's slot, so that the counter's script can draw from it.
    func assertions(of id: KeyID) -> [UInt8] {
        name("key-bucket", id.bytes)
    }

    func block(of subject: SubjectTag) -> [UInt8] {
        name("blocked", subject.bytes)
    }

    /// The installations that are blocked through this account.
    func reach(ofBlock account: SubjectTag) -> [UInt8] {
        name("reach", account.bytes)
    }

    var blockList: [UInt8] {
        root + "blocks".utf8
    }

    /// It shares its hash tag with the block, so that one command reads both on a Cluster.
    func exemption(of subject: SubjectTag) -> [UInt8] {
        name("exempt", subject.bytes)
    }

    func links(of subject: SubjectTag, to side: LinkStore.Side) -> [UInt8] {
        name(side == .accounts ? "accounts" : "installations", subject.bytes)
    }

    var unsettledLinks: [UInt8] {
        root + "unsettled-links".utf8
    }

    func admissions(of subject: Subject) -> [UInt8] {
        name("sub-bucket", subject.tag.bytes)
    }

    func failures(of subject: Subject, among group: FailureStore.Group) -> [UInt8] {
        failures(tag: subject.tag.bytes, among: group)
    }

    func failures(tag: [UInt8], among group: FailureStore.Group) -> [UInt8] {
        name(group == .keyHolders ? "holder-failures" : "stranger-failures", tag)
    }

    func failingSubjects(among group: FailureStore.Group) -> [UInt8] {
        root + (group == .keyHolders ? "failing-holders" : "failing-strangers").utf8
    }

    /// The queue, its bucket and its pause, which share a slot.
    var refreshes: [[UInt8]] {
        ["refresh-queue", "refresh-bucket", "refresh-pause"].map { root + "\($0):{\(app)}".utf8 }
    }

    /// All that belongs to an app's quotas shares a slot, so that one script can charge all or none, on a Cluster too.
    func quotaRecord(_ rest: String) -> [UInt8] {
        root + "quotas:{\(app)}:1:\(rest)".utf8
    }

    var patternOfKeys: [UInt8] {
        pattern("key:{*}")
    }

    /// It matches blocks, exemptions and accounts' installations.
    var patternOfSubjectRecords: [UInt8] {
        pattern("[bei]*:{*}")
    }

    /// The tag in a name that matches that pattern.
    func tag(inName name: [UInt8]) -> SubjectTag? {
        let text = name.dropFirst(root.count).drop { $0 != UInt8(ascii: "{") }.dropFirst().dropLast()
        return Base64.decodeStrictlyForURL(Array(text)).flatMap { SubjectTag(bytes: $0) }
    }

    /// The identifier in a name that matches `patternOfKeys`.
    func id(inNameOfKey name: [UInt8]) -> KeyID? {
        try? KeyID(base64: Array(name.dropFirst(root.count + "key:{".count).dropLast()))
    }

    var admissions: [UInt8] {
        Array("\(appRoot)admissions".utf8)
    }

    var admissionQueue: [UInt8] {
        Array("\(appRoot)admission-queue".utf8)
    }

    var admissionCounts: [UInt8] {
        Array("\(appRoot)admission-counts".utf8)
    }

    /// Without an action, it is the app's own.
    func policy(action: String?) -> [UInt8] {
        Array("\(appRoot)policy\(action.map { ":\($0)" } ?? "")".utf8)
    }

    func stats(minute: Int) -> [UInt8] {
        Array("\(appRoot)stats:\(minute)".utf8)
    }

    func splitStats(minute: Int) -> [UInt8] {
        Array("\(appRoot)split-stats:\(minute)".utf8)
    }

    /// One app's history shares a slot, so that one script can add to all of it.
    func history(stepSeconds: Int, block: Int, action: String) -> [UInt8] {
        Array("\(appRoot)history:{\(app)}:\(stepSeconds):\(block):\(action)".utf8)
    }

    // All apps share the names that follow. No app's name can hold an @.

    /// Its hash tag puts it in the slot of the list of secrets, so that no Cluster loses the era and keeps its secret.
    static func era(prefix: String) -> [UInt8] {
        Array("\(prefix)@era:{\(prefix)@challenge-secrets}".utf8)
    }

    static func runs(_ count: RunCount, prefix: String) -> [UInt8] {
        switch count {
        case .overall: Array("\(prefix)@runs".utf8)
        case .inSlot(let slot): Array("\(prefix)@runs:{\(slotTags[slot])}".utf8)
        }
    }

    static func challengeSecrets(prefix: String) -> [UInt8] {
        Array("\(prefix)@challenge-secrets".utf8)
    }

    static func challengeRotation(prefix: String) -> [UInt8] {
        Array("\(prefix)@challenge-rotation".utf8)
    }

    static func policyChanges(prefix: String) -> [UInt8] {
        Array("\(prefix)@policy-changes".utf8)
    }

    static func revocations(prefix: String) -> [UInt8] {
        Array("\(prefix)@revocations".utf8)
    }

    static func firstRevocation(prefix: String) -> [UInt8] {
        Array("\(prefix)@first-revocation".utf8)
    }

    /// A device's bits belong to the team, so all of a team's apps wait in one queue. Its leases share its slot.
    static func claimQueue(prefix: String, team: String) -> [[UInt8]] {
        ["claim-queue", "claim-leases"].map { Array("\(prefix)@\($0):{\(team)}".utf8) }
    }

    /// For SCAN. A prefix may hold characters that mean something in a pattern.
    private func pattern(_ rest: String) -> [UInt8] {
        root.flatMap { "*?[]\\".utf8.contains($0) ? [UInt8(ascii: "\\"), $0] : [$0] } + rest.utf8
    }

    private func name(_ kind: StaticString, _ tag: [UInt8]) -> [UInt8] {
        var name: [UInt8] = []
        name.reserveCapacity(root.count + 56)
        name += root
        name += UnsafeBufferPointer(start: kind.utf8Start, count: kind.utf8CodeUnitCount)
        name.append(UInt8(ascii: ":"))
        name.append(UInt8(ascii: "{"))
        Base64.appendForURL(tag, to: &name)
        name.append(UInt8(ascii: "}"))
        return name
    }
}
