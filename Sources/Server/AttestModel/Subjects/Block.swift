package import FoundationEssentials

/// One cause of a subject's block. A subject stays blocked for as long as it has any.
package struct Block: Equatable, Sendable {
    /// The blocked account that an installation is linked to.
    package struct Account: Equatable, Sendable {
        package let tag: SubjectTag
        /// Nil once the account has been erased.
        package var name: Subject?

        package init(tag: SubjectTag, name: Subject?) {
            self.tag = tag
            self.name = name
        }
    }

    /// Nil once it has been erased, and in a block without a cause.
    package var subject: Subject?
    /// Nil in a block without a cause.
    package var at: Date?
    /// The caller's name.
    package var by: String
    package var note: String
    package var coversInstallations = false
    /// Nil if the subject itself was blocked.
    package var throughAccount: Account?

    package init(subject: Subject? = nil, at: Date? = nil, by: String = "", note: String = "") {
        self.subject = subject
        self.at = at
        self.by = by
        self.note = note
    }
}

extension [Block] {
    /// The cause that names the subject itself.
    package var own: Block? {
        first { $0.throughAccount == nil }
    }

    /// The cause to show: the subject's own if anything is known of it, and otherwise the oldest.
    package var main: Block? {
        if let own, own.at != nil { return own }
        return first { $0.at != nil } ?? first
    }

    /// Adds the cause, unless the subject is already blocked in that way.
    package mutating func addIfNew(_ block: Block) {
        guard !contains(where: { $0.throughAccount?.tag == block.throughAccount?.tag }) else { return }
        append(block)
    }

    /// Adds a backup's causes, except where the subject is already blocked in that way.
    package mutating func restore(_ saved: [Block]) {
        let times = saved.compactMap { block in block.at.map { (block.throughAccount?.tag, $0) } }
        let savedAt = Dictionary(times) { Swift.min($0, $1) }
        // An earlier line's link may have just blocked this installation, and the backup has the true time.
        removeAll { block in
            guard let account = block.throughAccount?.tag, let at = block.at else { return false }
            return savedAt[account] ?? at < at
        }
        var ways = Set(map(\.throughAccount?.tag))
        self += saved.filter { ways.insert($0.throughAccount?.tag).inserted }
    }
}

/// What an operator has decided about a subject.
package enum Standing: Sendable {
    case ordinary
    case blocked
    /// Its failures are served, as in shadow mode.
    case exempt
}
