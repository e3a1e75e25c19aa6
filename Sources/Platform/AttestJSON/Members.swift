import CAttestJansson

// The members of an object, by name. Each is nil if the member is missing or of another type.
extension JSONValue {
    package func has(_ name: StaticString) -> Bool {
        member(name) != nil
    }

    package func string(_ name: StaticString) -> [UInt8]? {
        member(name)?.string
    }

    package func number(_ name: StaticString) -> Double? {
        if case .number(let number) = member(name)?.content { number } else { nil }
    }

    /// It is also nil for a number that is not whole, or is outside the range of the type.
    package func integer<Number: BinaryInteger>(_ name: StaticString, as type: Number.Type) -> Number? {
        number(name).flatMap(Number.init(exactly:))
    }

    package func list(_ name: StaticString) -> [JSONValue]? {
        if case .array(let items) = member(name)?.content { items } else { nil }
    }

    /// The strings in a member that is a list.
    package func strings(_ name: StaticString) -> [[UInt8]] {
        list(name)?.compactMap(\.string) ?? []
    }

    private var string: [UInt8]? {
        if case .string(let bytes) = content { bytes } else { nil }
    }

    private func member(_ name: StaticString) -> JSONValue? {
        let key = UnsafeRawPointer(name.utf8Start).assumingMemoryBound(to: CChar.self)
        return json_object_get(handle, key).map(JSONValue.init(retaining:))
    }
}
