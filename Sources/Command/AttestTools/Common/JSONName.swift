/// The name of a JSON member that is known only at run time. `Codable` needs a type for it, and exports none.
struct JSONName: CodingKey {
    let stringValue: String

    var intValue: Int? {
        nil
    }

    init(_ name: String) {
        stringValue = name
    }

    init(stringValue: String) {
        self.init(stringValue)
    }

    init?(intValue: Int) {
        nil
    }
}
