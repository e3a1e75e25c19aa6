import AttestCrypto
import AttestSupport

/// The App IDs of one app. There are several after a transfer to another team, or for a second bundle.
struct AppID {
    private let names: [[UInt8]]
    private let hashes: [ArraySlice<UInt8>]

    init(_ text: String) {
        self.init(anyOf: [text])
    }

    init(anyOf texts: [String]) {
        names = texts.map { Array($0.utf8) }
        hashes = names.map { sha256($0)[...] }
    }

    var expectation: String {
        names.map { quoted($0) }.joined(separator: " or ")
    }

    func includes(_ name: ArraySlice<UInt8>) -> Bool {
        names.contains { $0[...] == name }
    }

    /// The hash decides. `name` only makes the message readable, if it is the text that was hashed.
    func check(hash signedHash: ArraySlice<UInt8>, named name: @autoclosure () -> ArraySlice<UInt8>?) throws(Rejection)
    {
        guard !hashes.contains(signedHash) else { return }
        let readable = name().flatMap { sha256(Array($0))[...] == signedHash ? quoted($0) : nil }
        throw Rejection(
            .appIDMismatch, of: "App ID", expected: expectation,
            seen: readable ?? "another, whose SHA-256 is \(hex(signedHash))")
    }
}

extension Certificate {
    var appID: ArraySlice<UInt8>? {
        try? appleField(1204, in: OID.appleKeyDescription)
    }
}
