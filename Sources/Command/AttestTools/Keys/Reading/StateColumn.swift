import AttestSupport

/// A column that says whether a key is live, or in which environment. To ignore one would bring a dead key to life.
struct StateColumn {
    enum Meaning {
        case active, ended, endedAt, passed, status, development, production
    }

    private enum State {
        case live, ended, neverAttested
    }

    private static let liveWords = words("active enabled valid trusted")
    private static let passedWords = words("passed verified attested approved succeeded success successful")
    private static let endedWords = words(
        "revoked deleted disabled blocked banned compromised invalid invalidated inactive suspended expired "
            + "deactivated removed retired replaced superseded")
    private static let failedWords = words("pending failed rejected unverified unattested")
    private static let developmentWords = words("development dev sandbox debug")
    private static let productionWords = words("production prod")
    private static let statusWords = words("status state")
    private static let timeWords = words("at on date time")
    /// They leave a name's meaning as it is.
    private static let fillers = words("is has was flag key attestation attest device app")
    /// A name that ends with one of these, such as `revoked_by`, only describes a state.
    private static let describingWords = timeWords.union(words("by reason count id"))
    private static let suspectWords = [
        liveWords, passedWords, endedWords, failedWords, developmentWords, productionWords, statusWords,
    ].reduce(words("environment env aaguid")) { $0.union($1) }

    let name: String
    let position: Int
    let meaning: Meaning

    /// Nil for a name that says nothing of a state. It throws for one that seems to, in a way that is not known.
    static func meaning(of name: String) throws(ToolFailure) -> Meaning? {
        let words = wordsOf(name).filter { !fillers.contains($0) }
        guard let first = words.first, let last = words.last else { return nil }
        if words.count == 2, endedWords.contains(first), timeWords.contains(last) { return .endedAt }
        let meanings: [(Set<String>, Meaning)] = [
            (liveWords, .active), (passedWords, .passed), (endedWords, .ended), (statusWords, .status),
            (developmentWords, .development), (productionWords, .production),
        ]
        if words.count == 1, let known = meanings.first(where: { $0.0.contains(first) }) { return known.1 }
        let isExpiry = ["expires", "expiry", "expiration"].contains(first)
        let isDescription = describingWords.contains(last) || first == "last"
        guard isExpiry || (!isDescription && words.contains(where: suspectWords.contains)) else { return nil }
        throw ToolFailure("\(quoted(name)) may say which keys are live, or where; \(cure(for: name))")
    }

    /// Writes what the value says into the row's `revoked` or `environment`.
    func apply(_ value: [UInt8], to cells: inout [KeyField: [UInt8]]) throws(ToolFailure) {
        let text = String(decoding: value.prefix(60), as: UTF8.self).trimmed.lowercased()
        let isEmpty = KeyCells.emptyWords.contains(text) || text.hasPrefix("0000-00-00")
        let flag = KeyCells.truth(text)
        var state: State?
        switch meaning {
        case .active: state = flag.map { $0 ? .live : .ended } ?? Self.state(named: text)
        case .passed: state = flag.map { $0 ? .live : .neverAttested }
        case .ended: state = isEmpty ? .live : flag.map { $0 ? .ended : .live }
        case .endedAt: state = isEmpty || flag == false ? .live : .ended
        case .status: state = Self.state(named: text)
        case .development, .production:
            guard let flag else { break }
            return try setEnvironment(flag == (meaning == .production) ? "production" : "development", in: &cells)
        }
        switch state {
        case .live: break
        case .ended: cells[.revoked] = Array("true".utf8)
        case .neverAttested: throw ToolFailure("\(quoted(name)) is \(quoted(text)), so the key was never attested")
        case nil:
            throw ToolFailure("\(quoted(name)) is \(quoted(text)), which is not understood; \(Self.cure(for: name))")
        }
    }

    private func setEnvironment(_ environment: String, in cells: inout [KeyField: [UInt8]]) throws(ToolFailure) {
        if let other = try KeyCells(cells: cells, dateOrder: nil).environment(), other != environment {
            throw ToolFailure("\(quoted(name)) says \(environment), and another column says \(other)")
        }
        cells[.environment] = Array(environment.utf8)
    }

    private static func state(named word: String) -> State? {
        if liveWords.contains(word) || passedWords.contains(word) || word == "ok" { return .live }
        if endedWords.contains(word) { return .ended }
        return failedWords.contains(word) ? .neverAttested : nil
    }

    private static func cure(for name: String) -> String {
        let name = quoted(name)
        return "give --column active=\(name), revoked=\(name) or environment=\(name), or --ignore-column \(name)"
    }

    /// Punctuation ends a word, and so does a capital after a small letter. A regular expression would be too slow
    /// for a header with thousands of names.
    private static func wordsOf(_ name: String) -> [String] {
        var spaced: [UInt8] = []
        var previous: UInt8 = 0
        for byte in name.utf8.prefix(100) {
            if byte.isUppercaseLetter, previous.isLowercaseLetter { spaced.append(.space) }
            spaced.append(byte.lowercased.isLowercaseLetter ? byte.lowercased : .space)
            previous = byte
        }
        return spaced.split(separator: .space).map { String(decoding: $0, as: UTF8.self) }
    }

    private static func words(_ text: String) -> Set<String> {
        Set(text.split(separator: " ").map(String.init))
    }
}
