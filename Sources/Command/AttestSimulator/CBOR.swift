import AttestSupport

/// Writes CBOR.
package enum CBOR: Sendable {
    case integer(Int)
    case bytes([UInt8])
    case text(String)
    case array([CBOR])
    case map([(CBOR, CBOR)])

    package static func fields(_ fields: KeyValuePairs<String, CBOR>) -> CBOR {
        .map(fields.map { (.text($0.key), $0.value) })
    }

    package var encoded: [UInt8] {
        switch self {
        case .integer(let value): value < 0 ? Self.head(1, -1 - value) : Self.head(0, value)
        case .bytes(let bytes): Self.head(2, bytes.count) + bytes
        case .text(let text): Self.head(3, text.utf8.count) + text.utf8
        case .array(let items): Self.head(4, items.count) + items.flatMap(\.encoded)
        case .map(let entries): Self.head(5, entries.count) + entries.flatMap { $0.encoded + $1.encoded }
        }
    }

    private static func head(_ kind: UInt8, _ argument: Int) -> [UInt8] {
        guard argument >= 24 else { return [kind << 5 | UInt8(argument)] }
        let size = (0..<3).first { argument >> (8 << $0) == 0 } ?? 3
        var head = [kind << 5 | UInt8(24 + size)]
        head.append(bigEndian: UInt64(argument), width: 1 << size)
        return head
    }
}
