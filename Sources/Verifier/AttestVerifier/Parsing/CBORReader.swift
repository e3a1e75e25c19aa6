import AttestSupport

/// Reads the definite-length CBOR (RFC 8949) that devices write. Work is linear in the input.
struct CBORReader {
    enum Kind: UInt8 {
        case unsigned, negative, bytes, text, array, map, tag, simple

        var name: String {
            switch self {
            case .unsigned, .negative: "an integer"
            case .bytes: "a byte string"
            case .text: "text"
            case .array: "an array"
            case .map: "a map"
            case .tag: "a tag"
            case .simple: "a simple value"
            }
        }
    }

    /// Apple nests three deep and writes maps of five entries. The rest is room for fields yet to come.
    static let maxDepth = 16
    static let maxFields = 64

    private(set) var rest: ArraySlice<UInt8>

    init(_ bytes: ArraySlice<UInt8>) {
        rest = bytes
    }

    var nextKind: Kind? {
        rest.first.flatMap { Kind(rawValue: $0 >> 5) }
    }

    mutating func readBytes() throws(ParseFailure) -> ArraySlice<UInt8> {
        try take(readArgument(of: .bytes))
    }

    mutating func readText() throws(ParseFailure) -> String {
        let bytes = try take(readArgument(of: .text))
        let text = String(decoding: bytes, as: UTF8.self)
        guard text.utf8.elementsEqual(bytes) else {
            throw ParseFailure(expected: "UTF-8 text", seen: quoted(bytes))
        }
        return text
    }

    /// Reads the head of an array or a map.
    mutating func readCount(of kind: Kind, atMost limit: Int) throws(ParseFailure) -> Int {
        let count = try readArgument(of: kind)
        guard count <= limit else {
            throw ParseFailure(expected: "\(kind.name) of at most \(limit) entries", seen: "\(count)")
        }
        return Int(count)
    }

    /// Calls `readValue` for each text key, which must read or skip the value. Entries with other keys are skipped.
    mutating func readMap(
        _ readValue: (_ key: ArraySlice<UInt8>, inout CBORReader) throws(ParseFailure) -> Void
    ) throws(ParseFailure) {
        let count = try readCount(of: .map, atMost: Self.maxFields)
        var keys: [ArraySlice<UInt8>] = []
        keys.reserveCapacity(count)
        for _ in 0..<count {
            guard nextKind == .text else {
                try skip()
                try skip()
                continue
            }
            let key = try take(readArgument(of: .text))
            // Two readers could each pick a different one.
            guard !keys.contains(key) else {
                throw ParseFailure(expected: "each key once", seen: "\(quoted(key)) twice")
            }
            keys.append(key)
            try readValue(key, &self)
        }
    }

    mutating func skip(depth: Int = 0) throws(ParseFailure) {
        guard depth < Self.maxDepth else {
            throw ParseFailure(expected: "at most \(Self.maxDepth) levels of nesting", seen: "more")
        }
        let kind = try required(nextKind, "a CBOR value")
        let argument = try readArgument(of: kind)
        switch kind {
        case .unsigned, .negative, .simple:
            break
        case .bytes, .text:
            _ = try take(argument)
        case .tag:
            try skip(depth: depth + 1)
        case .array, .map:
            // Each value takes a byte or throws, so a huge count ends with the input.
            for _ in 0..<argument {
                try skip(depth: depth + 1)
                if kind == .map { try skip(depth: depth + 1) }
            }
        }
    }

    func finish() throws(ParseFailure) {
        guard rest.isEmpty else {
            throw ParseFailure(expected: "nothing after the map", seen: "\(rest.count) more bytes")
        }
    }

    private mutating func readArgument(of kind: Kind) throws(ParseFailure) -> UInt64 {
        guard nextKind == kind, let head = rest.popFirst() else {
            throw ParseFailure(expected: "\(kind.name) in CBOR", seen: nextKind?.name ?? "the end")
        }
        switch head & 0x1F {
        case let value where value < 24: return UInt64(value)
        case let width where width < 28: return try take(1 << UInt64(width - 24)).bigEndianValue
        default: throw ParseFailure(expected: "a definite length", seen: "the CBOR head 0x\(hex([head]))")
        }
    }

    private mutating func take(_ length: UInt64) throws(ParseFailure) -> ArraySlice<UInt8> {
        guard let bytes = rest.take(Int(clamping: length)) else {
            throw ParseFailure(expected: "\(length) more bytes", seen: "the end after \(rest.count)")
        }
        return bytes
    }
}
