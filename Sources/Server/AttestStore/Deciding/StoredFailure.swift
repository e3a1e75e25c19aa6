package import AttestModel
import AttestSupport
package import AttestVerifier
package import FoundationEssentials

/// A proof that was not verified, or a denial for lack of one, as it is kept for support.
package struct StoredFailure: Equatable, Sendable {
    private static let format: UInt8 = 1
    private static let maxDetailBytes = 400
    private static let attestationFlag: UInt8 = 1
    private static let allowedFlag: UInt8 = 2
    private static let hasKeyFlag: UInt8 = 4
    /// The action and the version then follow the detail, each after a tab.
    private static let hasLabelsFlag: UInt8 = 8
    private static let tokenFlag: UInt8 = 16
    /// The number of repeats then takes the place of the wait.
    private static let noProofFlag: UInt8 = 32
    private static let tab = UInt8(ascii: "\t")
    private static let timeSize = 6
    private static let waitSize = 4
    private static let keyIDSize = 32

    /// For a script: `fold` gives one record for two in a row, or nil if the later is no repeat of the earlier.
    static let lua = """
        local function timeOf(record)
          return (struct.unpack('>I6', record, 2))
        end

        local function fold(earlier, later)
          local FLAGS, REASON, REPEATS, REST = 8, 9, 10, 14
          local function actionOf(record) return record:match('\\t([^\\t]*)\\t[^\\t]*$', REST) or '' end
          local function hasNoProof(record) return record:byte(FLAGS) % \(2 * noProofFlag) >= \(noProofFlag) end
          if #earlier < REST - 1 or earlier:byte(1) ~= \(format) then return nil end
          if not hasNoProof(earlier) or not hasNoProof(later) then return nil end
          if earlier:byte(REASON) ~= later:byte(REASON) or actionOf(earlier) ~= actionOf(later) then return nil end
          local repeats = struct.unpack('>I4', earlier, REPEATS) + struct.unpack('>I4', later, REPEATS)
          return later:sub(1, REASON) .. struct.pack('>I4', math.min(repeats, 2 ^ 32 - 1)) .. later:sub(REST)
        end

        """

    package let at: Date
    package let call: CallKind
    /// The contract's number.
    package let reason: UInt8
    package let wasAllowed: Bool
    package let retryAfter: Duration?
    package let keyID: KeyID?
    package let detail: String
    package let labels: RequestLabels
    /// How many requests without a proof it stands for. It is 1 for any other failure.
    package let repeats: UInt32

    package init(
        at: Date, call: CallKind, reason: UInt8, wasAllowed: Bool, retryAfter: Duration?, keyID: KeyID?,
        detail: String, labels: RequestLabels = .none, repeats: UInt32 = 1
    ) {
        self.repeats = repeats
        self.labels = labels
        self.at = at
        self.call = call
        self.reason = reason
        self.wasAllowed = wasAllowed
        self.retryAfter = retryAfter
        self.keyID = keyID
        self.detail = detail
    }

    /// Nil for what only a later version knows.
    init?(record: [UInt8]) {
        guard record.first == Self.format else { return nil }
        var rest = record.dropFirst()
        guard let time = rest.take(Self.timeSize), let flags = rest.popFirst(), let reason = rest.popFirst(),
            let wait = rest.take(Self.waitSize)?.bigEndianValue,
            let id = rest.take(flags & Self.hasKeyFlag == 0 ? 0 : Self.keyIDSize)
        else { return nil }
        var labels = RequestLabels.none
        let pieces = rest.split(separator: Self.tab, omittingEmptySubsequences: false)
        if flags & Self.hasLabelsFlag != 0, pieces.count >= 3 {
            let action = pieces[pieces.count - 2]
            labels = RequestLabels(
                action: String(decoding: action, as: UTF8.self), clientVersionBytes: Array(pieces[pieces.count - 1]))
            rest = rest[..<(action.startIndex - 1)]
        }
        let call = Self.call(in: flags)
        self.init(
            at: Date(unixMilliseconds: Int64(time.bigEndianValue)), call: call,
            reason: reason, wasAllowed: flags & Self.allowedFlag != 0,
            retryAfter: wait == 0 || call == .evaluate ? nil : .milliseconds(wait),
            keyID: id.isEmpty ? nil : KeyID(digest: Array(id)), detail: String(decoding: rest, as: UTF8.self),
            labels: labels, repeats: call == .evaluate ? UInt32(wait) : 1)
    }

    private static func call(in flags: UInt8) -> CallKind {
        if flags & attestationFlag != 0 { return .attest }
        if flags & noProofFlag != 0 { return .evaluate }
        return flags & tokenFlag != 0 ? .token : .assert
    }

    var record: [UInt8] {
        var record = [Self.format]
        record.append(bigEndian: UInt64(at.unixMilliseconds), width: Self.timeSize)
        var flags: UInt8 = 0
        if call == .attest { flags |= Self.attestationFlag }
        if call == .token { flags |= Self.tokenFlag }
        if call == .evaluate { flags |= Self.noProofFlag }
        if wasAllowed { flags |= Self.allowedFlag }
        if keyID != nil { flags |= Self.hasKeyFlag }
        if labels != .none { flags |= Self.hasLabelsFlag }
        record += [flags, reason]
        let wait = UInt32(clamping: retryAfter?.wholeMilliseconds ?? 0)
        record.append(bigEndian: UInt64(call == .evaluate ? repeats : wait), width: Self.waitSize)
        record += keyID?.bytes ?? []
        record += detail.utf8.prefix(Self.maxDetailBytes)
        if labels != .none { record += "\t\(labels.action)\t\(labels.clientVersion)".utf8 }
        return record
    }
}
