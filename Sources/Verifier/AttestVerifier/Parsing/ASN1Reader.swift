import AttestSupport

/// Reads ASN.1 elements in turn, as slices of the input.
struct ASN1Reader {
    enum Rules {
        case der
        /// Receipts have indefinite lengths.
        case ber
    }

    struct Element {
        let tag: ASN1Tag
        let content: ArraySlice<UInt8>
        /// The whole element, header included.
        let encoded: ArraySlice<UInt8>
    }

    /// Receipts nest indefinite lengths six deep. Each level reads its content again, so this bounds the work too.
    static let maxDepth = 12

    private var rest: ArraySlice<UInt8>
    private let rules: Rules

    init(_ bytes: ArraySlice<UInt8>, rules: Rules = .der) {
        rest = bytes
        self.rules = rules
    }

    /// A reader for the content of the one element that fills `bytes`.
    init(inside tag: ASN1Tag, filling bytes: ArraySlice<UInt8>, rules: Rules = .der) throws(ParseFailure) {
        var outer = ASN1Reader(bytes, rules: rules)
        self = try outer.enter(tag)
        try outer.finish()
    }

    var isAtEnd: Bool {
        rest.isEmpty
    }

    mutating func read(_ tag: ASN1Tag) throws(ParseFailure) -> Element {
        guard !isAtEnd else { throw ParseFailure(expected: tag.name, seen: "the end") }
        let element = try readAny()
        guard element.tag == tag else { throw ParseFailure(expected: tag.name, seen: element.tag.name) }
        return element
    }

    mutating func readIfPresent(_ tag: ASN1Tag) throws(ParseFailure) -> Element? {
        var ahead = self
        guard !isAtEnd, try ahead.readTag() == tag else { return nil }
        return try readAny()
    }

    mutating func enter(_ tag: ASN1Tag) throws(ParseFailure) -> ASN1Reader {
        ASN1Reader(try read(tag).content, rules: rules)
    }

    func finish() throws(ParseFailure) {
        guard isAtEnd else { throw ParseFailure(expected: "the end of an element", seen: "\(rest.count) more bytes") }
    }

    mutating func readAny(depth: Int = 0) throws(ParseFailure) -> Element {
        let start = rest
        let tag = try readTag()
        let content: ArraySlice<UInt8>
        if let length = try readLength() {
            content = try take(length)
        } else {
            guard rules == .ber, tag.isConstructed else {
                throw ParseFailure(expected: "a definite length", seen: "an indefinite one")
            }
            content = try readToEndMark(depth: depth + 1)
        }
        return Element(tag: tag, content: content, encoded: start[..<rest.startIndex])
    }

    private mutating func readToEndMark(depth: Int) throws(ParseFailure) -> ArraySlice<UInt8> {
        guard depth <= Self.maxDepth else {
            throw ParseFailure(expected: "at most \(Self.maxDepth) levels of nesting", seen: "more")
        }
        let start = rest
        while !rest.starts(with: [0, 0]) {
            _ = try readAny(depth: depth)
        }
        defer { rest.removeFirst(2) }
        return start[..<rest.startIndex]
    }

    private mutating func readTag() throws(ParseFailure) -> ASN1Tag {
        let first = try takeByte()
        guard first & 0x1F == 0x1F else { return ASN1Tag(form: first & 0xE0, number: Int(first & 0x1F)) }
        var number = 0
        for _ in 0..<4 {
            let byte = try takeByte()
            number = number << 7 | Int(byte & 0x7F)
            if byte < 0x80 { return ASN1Tag(form: first & 0xE0, number: number) }
        }
        throw ParseFailure(expected: "a tag of at most five bytes", seen: "a longer one")
    }

    /// Returns nil for an indefinite length.
    private mutating func readLength() throws(ParseFailure) -> Int? {
        let first = try takeByte()
        guard first >= 0x80 else { return Int(first) }
        let width = Int(first & 0x7F)
        guard width > 0 else { return nil }
        guard width <= 4 else {
            throw ParseFailure(expected: "a length of at most four bytes", seen: "one of \(width)")
        }
        let digits = try take(width)
        guard rules == .ber || (digits.first != 0 && digits.bigEndianValue >= 0x80) else {
            throw ParseFailure(expected: "the shortest form of a length", seen: hex([first] + digits))
        }
        return Int(clamping: digits.bigEndianValue)
    }

    private mutating func takeByte() throws(ParseFailure) -> UInt8 {
        guard let byte = rest.popFirst() else { throw ParseFailure(expected: "an ASN.1 header", seen: "the end") }
        return byte
    }

    private mutating func take(_ length: Int) throws(ParseFailure) -> ArraySlice<UInt8> {
        guard let bytes = rest.take(length) else {
            throw ParseFailure(expected: "\(length) more bytes", seen: "the end after \(rest.count)")
        }
        return bytes
    }
}
