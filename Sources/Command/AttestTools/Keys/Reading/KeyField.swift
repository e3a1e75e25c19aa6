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
    case active

    /// What other verifiers' tables call them.
    private static let aliases: [String: KeyField] = [
        "user": .subject, "userid": .subject, "accountid": .subject, "pubkey": .publicKey, "publickeypem": .publicKey,
        "credentialid": .keyID, "signcount": .counter, "signcounter": .counter, "signaturecount": .counter,
        "createdat": .attestedAt, "lastused": .lastUsedAt, "isrevoked": .revoked, "assertioncounter": .counter,
        "assertioncount": .counter, "signaturecounter": .counter, "lastcounter": .counter, "previouscounter": .counter,
        "lastsigncount": .counter, "env": .environment, "keycounter": .counter, "insertedat": .attestedAt,
        "attestationenvironment": .environment, "appattestenvironment": .environment,
    ]
    private static let ownNames = Dictionary(uniqueKeysWithValues: allCases.map { (folded($0.rawValue), $0) })

    var holdsBytes: Bool {
        [.publicKey, .keyID, .receipt].contains(self)
    }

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
