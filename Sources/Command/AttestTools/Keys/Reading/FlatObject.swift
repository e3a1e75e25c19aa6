import AttestSupport

/// An object's members as text. Those of `risk` get its name before theirs, as in `risk.metric`.
///
/// `JSONDecoder` does the parsing. What is left here is how each kind of database wraps a value.
struct FlatObject: Decodable {
    /// A whole line. DynamoDB's export has each row as the one member of an outer object.
    struct Row: Decodable {
        let object: FlatObject

        init(from decoder: any Decoder) throws {
            let outer = try decoder.container(keyedBy: JSONName.self)
            if outer.allKeys.count == 1, let item = outer.allKeys.first, item.stringValue == "Item" {
                object = try outer.decode(FlatObject.self, forKey: item)
            } else {
                object = try FlatObject(from: decoder)
            }
        }
    }

    /// In the typed JSON of DynamoDB and Firestore, each value is an object whose one member is named for its type.
    private static let types = [
        "S", "N", "B", "BOOL", "stringValue", "integerValue", "bytesValue", "booleanValue", "timestampValue",
        "nullValue",
    ]

    /// In MongoDB's extended JSON, an object with one of these stands for that member's value.
    private static let wrappers = [
        "$date", "$numberLong", "$numberInt", "$numberDouble", "$numberDecimal", "$oid", "$uuid", "$binary",
    ]

    var members: [String: String] = [:]
    /// The members that are lists or objects with no meaning as text. One that lists bytes is in `members` as hex.
    private(set) var compoundNames: Set<String> = []

    init(from decoder: any Decoder) throws {
        let object = try decoder.container(keyedBy: JSONName.self)
        for key in object.allKeys {
            let name = key.stringValue
            if let text = try Self.scalar(key, in: object) {
                members[name] = text
                continue
            }
            let inner = try? object.decode(FlatObject.self, forKey: key)
            if let inner, name == "risk" {
                for (innerName, text) in inner.members { members["\(name).\(innerName)"] = text }
                compoundNames.formUnion(inner.compoundNames.map { "\(name).\($0)" })
            } else if let text = inner?.text(as: name) {
                members[name] = text
            } else {
                let listed = try? object.decode(ListedBytes.self, forKey: key)
                members[name] = listed.map { hex($0.bytes, limit: .max) } ?? ""
                compoundNames.insert(name)
            }
        }
    }

    /// What this object stands for as the value of a member, if anything.
    private func text(as name: String) -> String? {
        guard compoundNames.isEmpty else { return nil }
        if name == "$binary" { return members["base64"] }
        // A JSON Web Key goes on as the text that a CSV cell would have.
        if members["kty"] != nil {
            return "{" + members.map { "\(jsonString($0)):\(jsonString($1))" }.joined(separator: ",") + "}"
        }
        return typedValue ?? firestoreTime ?? phpTime ?? Self.wrappers.lazy.compactMap { members[$0] }.first
    }

    private var typedValue: String? {
        guard members.count == 1 else { return nil }
        return members["NULL"] == "true" ? "" : Self.types.lazy.compactMap { members[$0] }.first
    }

    private var firestoreTime: String? {
        guard members.count == 2, let seconds = members["_seconds"] ?? members["seconds"],
            let nanoseconds = (members["_nanoseconds"] ?? members["nanoseconds"]).flatMap({ UInt32($0) }),
            nanoseconds < 1_000_000_000
        else { return nil }
        return "\(seconds).\(zeroPadded(nanoseconds, to: 9))"
    }

    private var phpTime: String? {
        guard members["timezone_type"] != nil, let time = members["date"], let zone = members["timezone"] else {
            return nil
        }
        return "\(time) \(zone)"
    }

    private static func scalar(_ key: JSONName, in object: KeyedDecodingContainer<JSONName>) throws -> String? {
        if let text = try? object.decode(String.self, forKey: key) { return text }
        if try object.decodeNil(forKey: key) { return "" }
        if let number = try? object.decode(Int128.self, forKey: key) { return "\(number)" }
        if let flag = try? object.decode(Bool.self, forKey: key) { return "\(flag)" }
        return (try? object.decode(Double.self, forKey: key)).map { "\($0)" }
    }
}
