import AttestSupport

/// A column or a member that an import understands. The raw values are the names that the docs give.
package enum KeyField: String, CaseIterable {
    case subject
    case publicKey = "public_key"
    case keyID = "key_id"
    case counter
    case attestedAt = "attested_at"
    case lastUsedAt = "last_used_at"
    case revoked
    case revokedAt = "revoked_at"
    case riskMetric = "risk_metric"
    case riskReportedAt = "risk_reported_at"
    case receipt
    case environment

    /// What other verifiers' tables call them.
    private static let aliases: [String: KeyField] = [
        "user": .subject, "userid": .subject, "accountid": .subject, "pubkey": .publicKey, "publickeypem": .publicKey,
        "credentialid": .keyID, "signcount": .counter, "signcounter": .counter, "signaturecount": .counter,
        "createdat": .attestedAt, "lastused": .lastUsedAt, "isrevoked": .revoked, "assertioncounter": .counter,
        "assertioncount": .counter, "signaturecounter": .counter, "lastcounter": .counter, "previouscounter": .counter,
        "lastsigncount": .counter, "env": .environment, "keycounter": .counter, "insertedat": .attestedAt,
    ]
    private static let ownNames = Dictionary(uniqueKeysWithValues: allCases.map { (folded($0.rawValue), $0) })

    /// Where each field is among `names`, whatever their case, spaces and punctuation. Its own name outranks an alias.
    /// A field that `columns` names has that name and no other.
    static func positions(among names: [String], columns: ColumnChoices) throws(ToolFailure) -> [KeyField: Int] {
        let chosen = columns.names
        var positions: [KeyField: Int] = [:]
        let chosenNames = Dictionary(chosen.map { (folded($1), $0) }) { first, _ in first }
        let usualNames = [ownNames, aliases].map { $0.filter { chosen[$1] == nil && chosenNames[$0] == nil } }
        for table in [chosenNames] + usualNames {
            let settled = positions
            for (position, name) in names.enumerated() {
                guard let field = table[folded(name)], settled[field] == nil, !columns.ignores(name) else { continue }
                if let other = positions[field] {
                    throw ToolFailure("both \(quoted(names[other])) and \(quoted(name)) could be \(field.rawValue)")
                }
                positions[field] = position
            }
        }
        return positions
    }

    fileprivate static func folded(_ name: String) -> String {
        String(decoding: name.lowercased().utf8.filter { $0.isLowercaseLetter || $0.isDigit }, as: UTF8.self)
    }
}

/// What the command line says about a file's columns.
package struct ColumnChoices {
    let names: [KeyField: String]
    private let ignored: Set<String>

    package init(names: [KeyField: String] = [:], ignored: [String] = []) {
        self.names = names
        self.ignored = Set(ignored.map(KeyField.folded))
    }

    func ignores(_ name: String) -> Bool {
        !ignored.isEmpty && ignored.contains(KeyField.folded(name))
    }
}

/// The names in a header or a JSON object, and the fields that they stand for.
struct KeyLayout {
    private static let maxListedNames = 20

    let names: [String]
    let positions: [KeyField: Int]

    init(_ names: [String], columns: ColumnChoices) throws(ToolFailure) {
        guard !names.contains(where: \.hasLongRunOfMarks) else {
            throw ToolFailure("the name of a column: \(String.longRunOfMarks)")
        }
        self.names = names
        positions = try KeyField.positions(among: names, columns: columns)
    }

    var ignoredNames: [String] {
        names.enumerated().filter { !$1.isEmpty && !positions.values.contains($0) }.map(\.element)
    }

    /// What a reader should know of how the file is taken, leaving out the ignored names that are `known`.
    func remarks(known: Set<String> = []) -> [String] {
        [remarkOnIgnoredNames(known: known), remarkOnCounter].compactMap { $0 }
    }

    var remarkOnCounter: String? {
        guard positions[.counter] == nil else { return nil }
        return "there is no counter, so each key starts from 0 and its old assertions can verify again; "
            + "if the counter has another name, give --column counter=NAME"
    }

    private func remarkOnIgnoredNames(known: Set<String>) -> String? {
        let ignored = ignoredNames.filter { !known.contains($0) }
        guard !ignored.isEmpty else { return nil }
        let listed = ignored.prefix(Self.maxListedNames).map { quoted($0) }
        let rest = ignored.count > listed.count ? ", and \(grouped(ignored.count - listed.count)) more" : ""
        return "ignoring \(listed.joined(separator: ", "))\(rest)"
    }

    func cells(of values: [[UInt8]]) -> [KeyField: [UInt8]] {
        positions.mapValues { values[$0] }
    }
}
