import AttestCrypto
import AttestModel
import AttestSupport
import AttestVerifier

/// A key or a subject of one app, as a number. It is short because every cached token holds two.
struct Holder: Hashable, Sendable {
    let number: UInt64

    init(_ subject: SubjectTag, in app: AppRules) {
        number = sha256(app.scope, subject.bytes).prefix(8).bigEndianValue
    }

    /// A key's identifier is longer than a subject's tag, so the two cannot be confused.
    init(_ key: KeyID, in app: AppRules) {
        number = sha256(app.scope, key.bytes).prefix(8).bigEndianValue
    }

    /// An erasure is listed apart from a block, since it ends only the tokens that came before it.
    init(erasureOf subject: Holder) {
        number = ~subject.number
    }
}
