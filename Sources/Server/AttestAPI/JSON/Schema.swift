import CAttestMessages

/// What the descriptors say of each message, enum and method, as far as JSON needs it. Types have their full names.
struct Schema: Sendable {
    struct Field: Sendable {
        /// The raw values are descriptor.proto's. These are the kinds that the contract uses.
        enum Kind: UInt32 {
            case double = 1
            case int64 = 3
            case uint64 = 4
            case int32 = 5
            case bool = 8
            case string = 9
            case message = 11
            case bytes = 12
            case uint32 = 13
            case enumeration = 14
        }

        let name: String
        let jsonName: String
        let number: UInt64
        /// Nil for any other kind.
        let kind: Kind?
        let typeName: String
        let isRepeated: Bool
        let oneof: UInt32?
    }

    struct Message: Sendable {
        let fields: [Field]
        let isMapEntry: Bool
    }

    private static let repeatedLabel: UInt32 = 3

    private(set) var messages: [String: Message] = [:]
    private(set) var enums: [String: [(name: String, number: Int32)]] = [:]
    /// By path.
    private(set) var methods: [String: (request: String, response: String)] = [:]

    mutating func add(_ file: Outline__File) {
        let package = file.package_name.text
        add(elements(file.n_messages, file.messages), elements(file.n_enums, file.enums), in: package)
        for service in elements(file.n_services, file.services) {
            for method in elements(service.n_methods, service.methods) {
                let path = "/\(package).\(service.name.text)/\(method.name.text)"
                methods[path] = (Self.fullName(method.input_type), Self.fullName(method.output_type))
            }
        }
    }

    func fields(of type: String) -> [Field] {
        messages[type]?.fields ?? []
    }

    func isMap(_ field: Field) -> Bool {
        messages[field.typeName]?.isMapEntry == true
    }

    private mutating func add(_ types: [Outline__Message], _ enumerations: [Outline__Enumeration], in scope: String) {
        for enumeration in enumerations {
            let values = elements(enumeration.n_values, enumeration.values)
            enums["\(scope).\(enumeration.name.text)"] = values.map { ($0.name.text, $0.number) }
        }
        for type in types {
            let name = "\(scope).\(type.name.text)"
            let fields = elements(type.n_fields, type.fields).map(Self.field)
            messages[name] = Message(fields: fields, isMapEntry: (type.options?.pointee.map_entry ?? 0) != 0)
            add(elements(type.n_messages, type.messages), elements(type.n_enums, type.enums), in: name)
        }
    }

    private static func field(_ wire: Outline__Field) -> Field {
        let isInOneof = wire.membership_case == OUTLINE__FIELD__MEMBERSHIP_ONEOF_INDEX
        return Field(
            name: wire.name.text, jsonName: wire.json_name.text, number: UInt64(wire.number),
            kind: Field.Kind(rawValue: wire.type), typeName: fullName(wire.type_name),
            isRepeated: wire.label == repeatedLabel, oneof: isInOneof ? wire.oneof_index : nil)
    }

    /// Descriptors put a dot before it.
    private static func fullName(_ reference: ProtobufCBinaryData) -> String {
        String(reference.text.dropFirst())
    }
}
