import AttestCrypto
import AttestJSON

/// Writes a message that this server has encoded as JSON. A field that has its default value is left out.
struct ToJSON {
    let schema: Schema

    func message(_ bytes: [UInt8], ofType type: String) -> JSONValue {
        let values = WireValue.fields(in: bytes)
        if let special = TextMessage(rawValue: type) { return JSONValue(special.text(of: values)) }
        let fields = schema.fields(of: type)
        if isWrapper(type) { return single(fields[0], in: values) }
        var members: [(String, JSONValue)] = []
        for field in fields {
            guard let items = values[field.number], let last = items.last else { continue }
            if field.isRepeated {
                members.append((field.jsonName, repeated(items, of: field)))
            } else if !last.isDefault || field.kind == .message || field.oneof != nil {
                members.append((field.jsonName, value(last, of: field)))
            }
        }
        return JSONValue(members: members)
    }

    private func repeated(_ items: [WireValue], of field: Schema.Field) -> JSONValue {
        guard schema.isMap(field) else { return JSONValue(.array(items.map { value($0, of: field) })) }
        let entry = schema.fields(of: field.typeName)
        let members = items.map { item in
            let values = WireValue.fields(in: item.content)
            return (name: values[entry[0].number]?.last?.content ?? [], value: single(entry[1], in: values))
        }
        return JSONValue(.object(members))
    }

    private func single(_ field: Schema.Field, in values: [UInt64: [WireValue]]) -> JSONValue {
        value(values[field.number]?.last ?? .varint(0), of: field)
    }

    private func value(_ wire: WireValue, of field: Schema.Field) -> JSONValue {
        switch field.kind {
        case .message: message(wire.content, ofType: field.typeName)
        case .string: JSONValue(.string(wire.content))
        case .bytes: JSONValue(Base64.encode(wire.content))
        case .bool: JSONValue(.bool(wire.number != 0))
        case .double: Self.real(Double(bitPattern: wire.number))
        case .int32: JSONValue(.number(Double(Int32(truncatingIfNeeded: wire.number))))
        case .uint32: JSONValue(.number(Double(wire.number)))
        case .int64: JSONValue("\(Int64(bitPattern: wire.number))")
        case .uint64: JSONValue("\(wire.number)")
        case .enumeration: name(of: Int32(truncatingIfNeeded: wire.number), in: field.typeName)
        case nil: JSONValue(.null)
        }
    }

    private func name(of number: Int32, in type: String) -> JSONValue {
        schema.enums[type]?.first { $0.number == number }.map { JSONValue($0.name) }
            ?? JSONValue(.number(Double(number)))
    }

    private static func real(_ number: Double) -> JSONValue {
        if number.isFinite { return JSONValue(.number(number)) }
        return JSONValue(number.isNaN ? "NaN" : number > 0 ? "Infinity" : "-Infinity")
    }
}
