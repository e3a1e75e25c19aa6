import AttestCrypto
import AttestModel
import AttestStore
import AttestSupport
import AttestVerifier
import FoundationEssentials

/// Makes and checks one app's challenges for assertions.
///
/// A challenge is the base64url of a mark, the secret's identifier, the expiry, random bytes and an HMAC. The HMAC
/// also covers the app, its environment and the subject, so the challenge holds for no other.
final class ChallengeSigner {
    enum Kind {
        /// It is stored nowhere.
        case reusable
        /// It must also be in Redis, where it is spent.
        case oneTime
    }

    enum Standing {
        /// It holds for as long as the watch does not end.
        case live(EraWatch)
        /// It is genuine, and its era is over.
        case ended(at: Date)
        /// It has expired, or was never issued to this subject.
        case invalid
        /// Only the stored era can tell.
        case undecided
    }

    private static let idLength = 3
    private static let expiryLength = 6
    private static let randomLength = 8

    private let scope: [UInt8]
    /// There is seldom more than one secret in use, so only the last one's key is kept ready.
    private var prepared: (secret: [UInt8], key: HMACKey)?

    /// `scope` names the app and its environment.
    init(scope: [UInt8]) {
        self.scope = scope
    }

    func issue(_ kind: Kind, to subject: Subject, under secret: ChallengeSecret, until expiresAt: Date) -> Challenge {
        var head = kind.mark + secret.id
        head.append(bigEndian: UInt64(expiresAt.unixMilliseconds), width: Self.expiryLength)
        head += secureRandomBytes(Self.randomLength)
        return Challenge(text: text(of: kind, withHead: head[...], for: subject, under: secret), expiresAt: expiresAt)
    }

    func check(_ challenge: [UInt8], as kind: Kind, of subject: Subject, in known: KnownEra?, at now: Date) -> Standing
    {
        guard let bytes = Base64.decode(challenge), bytes.count == kind.length, bytes.starts(with: kind.mark) else {
            return .invalid
        }
        let id = bytes.dropFirst(kind.mark.count).prefix(Self.idLength)
        let expiry = bytes[id.endIndex...].prefix(Self.expiryLength)
        guard now.unixMilliseconds < expiry.bigEndianValue else { return .invalid }
        guard let known, let entry = known.era.entry(withID: id) else { return .undecided }

        // The whole text is compared, so that another spelling of the same bytes does not pass.
        let head = bytes[..<(expiry.endIndex + Self.randomLength)]
        let expected = text(of: kind, withHead: head, for: subject, under: entry.secret)
        guard equalInConstantTime(expected, challenge) else { return .invalid }
        if case .ended(let at) = entry.fate { return .ended(at: at) }
        guard entry.fate.holds(at: now) else { return .invalid }
        return known.watch.end == nil ? .live(known.watch) : .undecided
    }

    private func text(
        of kind: Kind, withHead head: ArraySlice<UInt8>, for subject: Subject, under secret: ChallengeSecret
    )
        -> [UInt8]
    {
        var bytes: [UInt8] = []
        bytes.reserveCapacity(head.count + scope.count + subject.bytes.count)
        bytes += head
        bytes += scope
        bytes += subject.bytes
        let code = key(of: secret).code(of: bytes)
        bytes.removeLast(bytes.count - head.count)
        bytes += code.prefix(kind.length - head.count)
        var text: [UInt8] = []
        Base64.appendForURL(bytes, to: &text)
        return text
    }

    private func key(of secret: ChallengeSecret) -> HMACKey {
        if let prepared, prepared.secret == secret.key { return prepared.key }
        let key = HMACKey(secret.key)
        prepared = (secret.key, key)
        return key
    }
}

extension ChallengeSigner.Kind {
    private static let reusableMark: [UInt8] = [1]
    private static let oneTimeMark: [UInt8] = [0xA2, 0x77, 0xBE, 0xD0]
    /// How that mark begins in base64url.
    private static let oneTimeText = "one-0"

    /// The kind that a text looks like, which says nothing of its worth. Nil for any other, which only Redis can know.
    init?(of text: [UInt8]) {
        switch text.count {
        case 48: self = .reusable
        case 43 where text.starts(with: Self.oneTimeText.utf8): self = .oneTime
        default: return nil
        }
    }

    fileprivate var mark: [UInt8] {
        self == .reusable ? Self.reusableMark : Self.oneTimeMark
    }

    /// In bytes, of which the HMAC fills what the rest leaves.
    fileprivate var length: Int {
        self == .reusable ? 36 : 32
    }
}
