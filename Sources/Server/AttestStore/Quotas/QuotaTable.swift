import AttestModel
import AttestSupport

/// A value for each subject, such as its count in one window.
///
/// A Redis key with an expiry takes over 120 bytes, and a field of a hash under 100. So the subjects share hashes, of
/// which there are enough to keep each one small.
struct QuotaTable {
    static let hashCount = 4096
    /// A server whose clock is behind by up to this still finds the window that it believes to be the present one.
    private static let allowanceForClocks = 60

    private let stem: [UInt8]

    init(ofTiersIn keyspace: Keyspace) {
        stem = keyspace.quotaRecord("tiers:")
    }

    /// The name has the window, so a changed window starts a new count.
    init(of quota: QuotaSettings, during span: QuotaWindow.Span, in keyspace: Keyspace) {
        stem = keyspace.quotaRecord(
            "\(quota.isPerApp ? "app" : "used"):\(quota.name):\(quota.window.text):\(span.start):")
    }

    /// The tag's first twelve bits.
    static func hashNumber(of tag: SubjectTag) -> Int {
        Int(tag.bytes[0]) << 4 | Int(tag.bytes[1]) >> 4
    }

    /// In Unix seconds, or nil for never.
    static func expiry(of span: QuotaWindow.Span) -> Int? {
        span.end.map { $0 + min(allowanceForClocks, $0 - span.start) }
    }

    /// It replaces what is there, so that one buffer serves a whole batch.
    func write(nameOfHash number: Int, to name: inout [UInt8]) {
        name.removeAll(keepingCapacity: true)
        name += stem
        name.append(decimal: number)
    }

    func name(ofHash number: Int) -> [UInt8] {
        var name: [UInt8] = []
        write(nameOfHash: number, to: &name)
        return name
    }

    func name(for tag: SubjectTag) -> [UInt8] {
        name(ofHash: Self.hashNumber(of: tag))
    }
}

extension QuotaSettings {
    /// Whose count a subject draws on.
    func owner(for subject: SubjectTag) -> SubjectTag {
        isPerApp ? .wholeApp : subject
    }
}
