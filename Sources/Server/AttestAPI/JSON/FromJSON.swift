import AttestCrypto
import AttestJSON
import AttestModel
import AttestSupport

/// Encodes a message that is given as JSON. `place` names a value in an error.
struct FromJSON {
    /// JSON's numbers are exact up to here, and a larger one must be written as a string.
    private static let largestExactNumber = 9_007_199_254_740_992.0
    private static let longestNumber = 64

    let schema: Schema

    func message(_ json: JSONValue, ofType type: String, at place: String) throws(CallFailure) -> [UInt8] {
        if let special = TextMessage(rawValue: type) {
            guard case .string(let text) = json.content, let encoded = special.encoded(from: text) else {
                throw mismatch(at: place, special.expectation, json)
            }
            return encoded
        }
        let fields = schema.fields(of: type)
        if isWrapper(type) { return try encoded(json, as: fields[0], at: place) }
        guard case .object(let members) = json.content else { throw mismatch(at: place, "an object", json) }
        var bytes: [UInt8] = []
        var given: [Schema.Field] = []
        for (name, value) in members {
            guard
                let field = fields.first(where: {
                    name.elementsEqual($0.jsonName.utf8) || name.elementsEqual($0.name.utf8)
                })
            else { continue }
            if case .null = value.content { continue }
            if let other = given.first(where: {
                $0.number == field.number || ($0.oneof != nil && $0.oneof == field.oneof)
            }) {
                throw .invalidArgument("\(place): \(quoted(name)) cannot be given beside \(other.jsonName)")
            }
            given.append(field)
            bytes += try encoded(value, as: field, at: field.jsonName)
        }
        return bytes
    }

    private func encoded(_ json: JSONValue, as field: Schema.Field, at place: String) throws(CallFailure) -> [UInt8] {
        guard field.isRepeated else { return try value(json, of: field, at: place).encoded(as: field.number) }
        var bytes: [UInt8] = []
        if schema.isMap(field) {
            guard case .object(let members) = json.content else { throw mismatch(at: place, "an object", json) }
            let entry = schema.fields(of: field.typeName)
            for (name, item) in members {
                let pair =
                    try encoded(JSONValue(.string(name)), as: entry[0], at: place)
                    + encoded(item, as: entry[1], at: place)
                bytes += WireValue.bytes(pair).encoded(as: field.number)
            }
        } else {
            guard case .array(let items) = json.content else { throw mismatch(at: place, "a list", json) }
            for item in items { bytes += try value(item, of: field, at: place).encoded(as: field.number) }
        }
        return bytes
    }

    private func value(_ json: JSONValue, of field: Schema.Field, at place: String) throws(CallFailure) -> WireValue {
        guard let kind = field.kind else { throw .invalidArgument("\(place) cannot be given as JSON") }
        if kind == .message { return .bytes(try message(json, ofType: field.typeName, at: place)) }
        guard let value = scalar(json.content, of: kind, named: field.typeName) else {
            throw mismatch(at: place, kind == .enumeration ? "a value of \(field.typeName)" : kind.expectation, json)
        }
        return value
    }

    private func scalar(_ json: JSONValue.Content, of kind: Schema.Field.Kind, named type: String) -> WireValue? {
        switch (kind, json) {
        case (.bool, .bool(let flag)): .varint(flag ? 1 : 0)
        case (.string, .string(let text)): .bytes(text)
        case (.bytes, .string(let text)): text.isEmpty ? .bytes([]) : Base64.decode(text).map(WireValue.bytes)
        case (.double, _): Self.double(json).map { .fixed64($0.bitPattern) }
        case (.enumeration, .string(let name)):
            schema.enums[type]?.first { name.elementsEqual($0.name.utf8) }.map {
                .varint(UInt64(truncatingIfNeeded: $0.number))
            }
        case (.int32, _), (.enumeration, _): Self.integer(json, as: Int32.self)
        case (.int64, _): Self.integer(json, as: Int64.self)
        case (.uint32, _): Self.integer(json, as: UInt32.self)
        case (.uint64, _): Self.integer(json, as: UInt64.self)
        default: nil
        }
    }

    private static func double(_ json: JSONValue.Content) -> Double? {
        switch json {
        case .number(let number): number
        case .string(let text) where text.count <= longestNumber: Double(String(decoding: text, as: UTF8.self))
        default: nil
        }
    }

    private static func integer<Number: FixedWidthInteger>(_ json: JSONValue.Content, as type: Number.Type)
        -> WireValue?
    {
        var number: Number?
        if case .string(let text) = json, text.count <= longestNumber {
            number = Number(String(decoding: text, as: UTF8.self))
        }
        if number == nil, let real = double(json), abs(real) < largestExactNumber { number = Number(exactly: real) }
        return number.map { .varint(UInt64(truncatingIfNeeded: $0)) }
    }

    private func mismatch(at place: String, _ expected: String, _ json: JSONValue) -> CallFailure {
        .invalidArgument(
            "\(place): expected \(expected), saw \(escaped(String(decoding: json.text.prefix(60), as: UTF8.self)))")
    }
}

extension Schema.Field.Kind {
    fileprivate var expectation: String {
        switch self {
        case .bool: "true or false"
        case .string: "a string"
        case .bytes: "base64"
        case .double: "a number"
        default: "a whole number of type \(self)"
        }
    }
}
