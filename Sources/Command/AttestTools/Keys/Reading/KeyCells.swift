import AttestCrypto
import AttestModel
import AttestSupport
import FoundationEssentials

/// Reads a row's values as databases and spreadsheets spell them. The server checks what they mean.
struct KeyCells {
    /// Other verifiers also keep Apple's own words for them.
    private static let environments = [
        "production": "production", "prod": "production", "appattest": "production", "development": "development",
        "dev": "development", "sandbox": "development", "appattestdevelop": "development",
        "appattestsandbox": "development",
    ]

    static let emptyWords = ["", "null", "\\n", "none", "nil"]

    let cells: [KeyField: [UInt8]]
    let dateOrder: DateOrder?

    /// The table has counters, and this row's is empty.
    var lacksItsCounter: Bool {
        cells[.counter] != nil && present(.counter) == nil
    }

    func key() throws(ToolFailure) -> PortableKey {
        // The subject stays bytes. The other values are compared as text.
        for (field, bytes) in cells where field != .subject && !bytes.allSatisfy(\.isPrintable) {
            guard String(decoding: bytes, as: UTF8.self).hasLongRunOfMarks else { continue }
            throw ToolFailure("\(field.rawValue): \(String.longRunOfMarks)")
        }
        var key = PortableKey()
        key.subject = try subject()
        guard let publicKey = try value(.publicKey, "PEM, a JSON Web Key, base64 or hex", publicKeyBytes) else {
            throw ToolFailure("public_key is missing")
        }
        key.publicKey = publicKey
        let id = try value(.keyID, "32 bytes as base64 or hex") {
            bytes(fromHexOrBase64: $0).flatMap { $0.count == 32 ? $0 : nil }
        }
        key.keyID = Array(Base64.encode(id ?? []).utf8)
        key.counter = try number(.counter) ?? 0
        key.environment = try environment() ?? ""
        key.attestedAt = try date(.attestedAt)
        key.lastUsedAt = try date(.lastUsedAt)
        let isRevoked = try value(.revoked, "true or false") { Self.truth(String(decoding: $0, as: UTF8.self)) }
        let revokedAt = try date(.revokedAt)?.timeIntervalSince1970 ?? 0
        key.isRevoked = revokedAt > 0 || isRevoked == true
        key.receipt = try value(.receipt, "base64 or hex", bytes(fromHexOrBase64:)) ?? []
        if let metric = try number(.riskMetric) {
            // A metric needs its time. Without one, the server takes both from the receipt.
            key.risk = try date(.riskReportedAt).map { Risk(metric: metric, reportedAt: $0) }
            guard key.risk != nil || !key.receipt.isEmpty else {
                throw ToolFailure("risk_metric needs risk_reported_at")
            }
        }
        return key
    }

    func environment() throws(ToolFailure) -> String? {
        try value(.environment, "production or development") {
            Self.environments[String(decoding: $0.prefix(60), as: UTF8.self).lowercased()]
        }
    }

    /// It is taken exactly, since the backend will send it so.
    private func subject() throws(ToolFailure) -> [UInt8] {
        guard let subject = cells[.subject], !subject.isEmpty else { throw ToolFailure("subject is missing") }
        guard String(validating: subject, as: UTF8.self) != nil else {
            throw ToolFailure("subject \(quoted(subject)) is not UTF-8; save the file as UTF-8")
        }
        return subject
    }

    private func number(_ field: KeyField) throws(ToolFailure) -> UInt32? {
        try value(field, "a whole number from 0 to \(UInt32.max)") { bytes in
            let text = String(decoding: bytes, as: UTF8.self)
            if let number = UInt32(text) { return number }
            // An exponent will do if every digit is there, so that nothing can have been rounded away.
            if let match = text.wholeMatch(of: /\d(?:\.(\d*))?[eE]\+?(\d\d?)/) {
                let decimals = match.1?.count ?? 0
                let exponent = Int(match.2) ?? 0
                return decimals >= exponent ? Double(text).flatMap(UInt32.init(exactly:)) : nil
            }
            // "1.000" means one in some countries and a thousand in others, so it is refused.
            guard let match = text.wholeMatch(of: /(\d+)[.,]00?|(\d{1,3}(?:[,' \u{A0}\u{202F}]\d{3})+)(?:\.00?)?/)
            else {
                return nil
            }
            return UInt32((match.1 ?? match.2 ?? "").filter(\.isNumber))
        }
    }

    private func date(_ field: KeyField) throws(ToolFailure) -> Date? {
        guard let bytes = present(field) else { return nil }
        // MySQL writes the first for a date that is not set, and PHP turns that into the second.
        if bytes.starts(with: "0000-00-00".utf8) || bytes.starts(with: "-0001-11-30".utf8) { return nil }
        do {
            return try Date(spelled: String(decoding: bytes.prefix(100), as: UTF8.self), order: dateOrder)
        } catch {
            throw ToolFailure("\(field.rawValue): \(quoted(bytes, limit: 60)) \(error)")
        }
    }

    private func value<Value>(_ field: KeyField, _ expected: String, _ parse: ([UInt8]) -> Value?) throws(ToolFailure)
        -> Value?
    {
        guard let bytes = present(field) else { return nil }
        guard let value = parse(bytes) else {
            throw ToolFailure("\(field.rawValue): expected \(expected), saw \(quoted(bytes, limit: 60))")
        }
        return value
    }

    /// Without the spaces around it, and nil if it is empty or says so.
    private func present(_ field: KeyField) -> [UInt8]? {
        guard var bytes = cells[field]?.drop(while: \.isBlank) else { return nil }
        while bytes.last?.isBlank == true { bytes.removeLast() }
        let word = bytes.count <= 4 ? String(decoding: bytes, as: UTF8.self).lowercased() : "other"
        if Self.emptyWords.contains(word) { return nil }
        // A counter that has been lost must not become 0, which would let old assertions verify again.
        return field != .counter && ["nan", "nat", "n/a"].contains(word) ? nil : Array(bytes)
    }

    static func truth(_ text: String) -> Bool? {
        truthValue(of: text)
            ?? ["1": true, "t": true, "y": true, "0": false, "f": false, "n": false][text.lowercased()]
    }
}
