// Swift normalises a `String` to hash or compare it, and that takes quadratic time for a run of combining marks. So text
// from outside stays bytes, or becomes a `String` only if it is short or has no such run.

extension String {
    private static let longerThanAnyName = 128

    /// For bytes that are looked up among the names of apps, actions or methods. A long text is cut short.
    package init(name bytes: UnsafeRawBufferPointer) {
        self.init(decoding: UnsafeRawBufferPointer(rebasing: bytes.prefix(Self.longerThanAnyName)), as: UTF8.self)
    }

    /// The most combining marks that real text has in a row (Unicode Standard Annex 15, section 13).
    private static let maxMarksInARow = 30
    /// For a message about text that `hasLongRunOfMarks`.
    package static let longRunOfMarks = "expected text, saw more than \(maxMarksInARow) combining marks in a row"

    /// True if it is too slow to hash or compare. Finding that out takes linear time.
    package var hasLongRunOfMarks: Bool {
        var run = 0
        for scalar in unicodeScalars {
            run = scalar.isMark ? run + 1 : 0
            if run > Self.maxMarksInARow { return true }
        }
        return false
    }
}

extension Unicode.Scalar {
    fileprivate var isMark: Bool {
        guard !isASCII else { return false }
        return properties.generalCategory == .nonspacingMark || properties.generalCategory == .spacingMark
    }
}
