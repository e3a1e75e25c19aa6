import AttestCrypto

/// The first 16 bytes of a subject's SHA-256. Records are found by it, so a block can outlast its subject's name.
package struct SubjectTag: Hashable, Sendable {
    package static let size = 16

    package let bytes: [UInt8]

    package init(of subject: Subject) {
        bytes = Array(sha256(subject.bytes).prefix(Self.size))
    }

    init(stored bytes: [UInt8]) {
        self.bytes = bytes
    }

    package init?(bytes: some Collection<UInt8>) {
        guard bytes.count == Self.size else { return nil }
        self.bytes = Array(bytes)
    }
}

extension Subject {
    package var tag: SubjectTag {
        SubjectTag(of: self)
    }
}
