import AttestSupport

/// One field's value in protobuf's encoding, before its type is known.
enum WireValue {
    case varint(UInt64)
    case fixed64(UInt64)
    case bytes([UInt8])

    var number: UInt64 {
        switch self {
        case .varint(let number), .fixed64(let number): number
        case .bytes: 0
        }
    }

    var content: [UInt8] {
        if case .bytes(let bytes) = self { bytes } else { [] }
    }

    var isDefault: Bool {
        number == 0 && content.isEmpty
    }

    func encoded(as field: UInt64) -> [UInt8] {
        switch self {
        case .varint(let number): Self.varint(field << 3) + Self.varint(number)
        case .fixed64(let bits): Self.varint(field << 3 | 1) + withUnsafeBytes(of: bits.littleEndian, Array.init)
        case .bytes(let bytes): Self.varint(field << 3 | 2) + Self.varint(UInt64(bytes.count)) + bytes
        }
    }

    /// The values of each field, in a message that this server has encoded.
    static func fields(in message: [UInt8]) -> [UInt64: [WireValue]] {
        var rest = message[...]
        var fields: [UInt64: [WireValue]] = [:]
        while let tag = takeVarint(from: &rest), let value = take(wireType: tag & 7, from: &rest) {
            fields[tag >> 3, default: []].append(value)
        }
        return fields
    }

    private static func take(wireType: UInt64, from rest: inout ArraySlice<UInt8>) -> WireValue? {
        switch wireType {
        case 0: takeVarint(from: &rest).map(WireValue.varint)
        case 1: rest.take(8).map { .fixed64($0.bigEndianValue.byteSwapped) }
        case 2: takeVarint(from: &rest).flatMap { rest.take(Int(clamping: $0)) }.map { .bytes(Array($0)) }
        default: nil
        }
    }

    private static func takeVarint(from rest: inout ArraySlice<UInt8>) -> UInt64? {
        var number: UInt64 = 0
        for shift in stride(from: 0, to: 64, by: 7) {
            guard let byte = rest.popFirst() else { return nil }
            number |= UInt64(byte & 0x7F) << shift
            if byte < 0x80 { return number }
        }
        return nil
    }

    private static func varint(_ number: UInt64) -> [UInt8] {
        number < 0x80 ? [UInt8(number)] : [UInt8(number & 0x7F) | 0x80] + varint(number >> 7)
    }
}
