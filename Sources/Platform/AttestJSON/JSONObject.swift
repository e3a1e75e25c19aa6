import CAttestJansson

/// A JSON object from outside, parsed by Jansson in time that is linear in its size.
///
/// Names and strings stay bytes. `JSONDecoder` makes a `String` of each name and hashes it, which takes quadratic time
/// for a run of combining marks.
package final class JSONObject {
    private let root: UnsafeMutablePointer<json_t>

    /// Nil unless the bytes are one object, in UTF-8, in which no name comes twice.
    package init?(_ bytes: ArraySlice<UInt8>) {
        let flags = Int(JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL)
        let value = bytes.withUnsafeBytes { buffer in
            json_loadb(buffer.baseAddress?.assumingMemoryBound(to: CChar.self), buffer.count, flags, nil)
        }
        guard let value, attest_json_is_object(value) != 0 else {
            json_decref(value)
            return nil
        }
        root = value
    }

    private init?(retaining value: UnsafeMutablePointer<json_t>) {
        guard attest_json_is_object(value) != 0 else { return nil }
        root = json_incref(value)
    }

    deinit {
        json_decref(root)
    }

    package func has(_ name: StaticString) -> Bool {
        member(name) != nil
    }

    /// Nil if the member is missing or of another type.
    package func string(_ name: StaticString) -> [UInt8]? {
        member(name).flatMap(Self.text)
    }

    package func hasList(_ name: StaticString) -> Bool {
        member(name)?.pointee.type == JSON_ARRAY
    }

    /// The strings in a member that is a list.
    package func strings(_ name: StaticString) -> [[UInt8]] {
        items(name).compactMap(Self.text)
    }

    /// The objects in a member that is a list.
    package func objects(_ name: StaticString) -> [JSONObject] {
        items(name).compactMap(JSONObject.init(retaining:))
    }

    /// Nil if the member is missing or of another type.
    package func number(_ name: StaticString) -> Double? {
        guard let value = member(name), attest_json_is_number(value) != 0 else { return nil }
        return json_number_value(value)
    }

    /// Nil if the member is missing, or is no whole number in the range of the type.
    package func integer<Number: BinaryInteger>(_ name: StaticString, as type: Number.Type) -> Number? {
        number(name).flatMap(Number.init(exactly:))
    }

    private static func text(of value: UnsafeMutablePointer<json_t>) -> [UInt8]? {
        json_string_value(value).map { Array(UnsafeRawBufferPointer(start: $0, count: json_string_length(value))) }
    }

    private func items(_ name: StaticString) -> [UnsafeMutablePointer<json_t>] {
        let list = member(name)
        return (0..<json_array_size(list)).compactMap { json_array_get(list, $0) }
    }

    private func member(_ name: StaticString) -> UnsafeMutablePointer<json_t>? {
        json_object_get(root, UnsafeRawPointer(name.utf8Start).assumingMemoryBound(to: CChar.self))
    }
}
