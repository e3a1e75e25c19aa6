import AttestCrypto
import AttestModel
import AttestSupport

/// What was charged for one request. The backend carries it to `Settle` under an HMAC, so nothing is stored until then.
struct Charge: Equatable {
    /// In seconds.
    static let lifetime = 3600

    private static let format: UInt8 = 1
    private static let codeSize = 12

    /// In Unix seconds.
    let time: Int
    /// It tells this charge from all others of that second.
    let serial: UInt64
    let cost: UInt64
    /// It is `wholeApp` if no subject was charged.
    let subject: SubjectTag
    /// The fingerprint of each quota, one after another.
    let fingerprints: [UInt8]

    var id: [UInt8] {
        var id: [UInt8] = []
        id.append(bigEndian: UInt64(time), width: 5)
        id.append(bigEndian: serial, width: 8)
        return id
    }

    func covers(_ quota: QuotaSettings) -> Bool {
        guard quota.isPerApp || subject != .wholeApp else { return false }
        let wanted = quota.fingerprint
        return stride(from: 0, to: fingerprints.count, by: wanted.count).contains {
            fingerprints[$0...].starts(with: wanted)
        }
    }

    func text(under key: HMACKey) -> String {
        var bytes: [UInt8] = []
        bytes.reserveCapacity(48 + fingerprints.count)
        bytes.append(Self.format)
        bytes.append(bigEndian: UInt64(time), width: 5)
        bytes.append(bigEndian: serial, width: 8)
        bytes.append(bigEndian: cost, width: 6)
        bytes += subject.bytes
        bytes += fingerprints
        bytes += key.code(of: bytes).prefix(Self.codeSize)
        var text: [UInt8] = []
        Base64.appendForURL(bytes, to: &text)
        return String(decoding: text, as: UTF8.self)
    }
}

extension Charge {
    init?(text: [UInt8], under key: HMACKey) {
        guard text.count <= 256, let bytes = Base64.decodeStrictlyForURL(text) else { return nil }
        var rest = bytes.dropLast(Self.codeSize)
        let expected = key.code(of: Array(rest)).prefix(Self.codeSize)
        guard equalInConstantTime(Array(expected), Array(bytes.suffix(Self.codeSize))), rest.popFirst() == Self.format,
            let time = rest.take(5), let serial = rest.take(8), let cost = rest.take(6),
            let subject = SubjectTag(bytes: rest.take(SubjectTag.size) ?? [])
        else { return nil }
        self.init(
            time: Int(time.bigEndianValue), serial: serial.bigEndianValue, cost: cost.bigEndianValue, subject: subject,
            fingerprints: Array(rest))
    }
}

extension QuotaSettings {
    /// It changes whenever a reload starts a new count, so that a settlement cannot reach a count that it never charged.
    var fingerprint: [UInt8] {
        Array(sha256(Array("\(name):\(window.text):\(isPerApp)".utf8)).prefix(4))
    }
}
