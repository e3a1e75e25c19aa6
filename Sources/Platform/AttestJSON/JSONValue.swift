import CAttestJansson

/// Any JSON value, read and written by Jansson. Names and strings stay bytes.
///
/// `JSONDecoder` makes a `String` of each name and hashes it, which takes quadratic time for a run of combining marks.
package final class JSONValue {
    package enum Content {
        case null
        case bool(Bool)
        case number(Double)
        case string([UInt8])
        case array([JSONValue])
        case object([(name: [UInt8], value: JSONValue)])
    }

    package struct Unreadable: Error, CustomStringConvertible {
        package let description: String
    }

    private static let maxDepth = 32
    /// A value of two bytes takes Jansson some forty.
    private static let maxValues = 100_000

    let handle: UnsafeMutablePointer<json_t>?

    /// The bytes must be one value, in UTF-8, in which no object has a name twice.
    package init(parsing bytes: [UInt8]) throws(Unreadable) {
        try Self.checkShape(of: bytes)
        var error = json_error_t()
        let flags = Int(JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL | JSON_DECODE_ANY)
        handle = (bytes + [0]).withUnsafeBytes { buffer in
            json_loadb(buffer.baseAddress?.assumingMemoryBound(to: CChar.self), bytes.count, flags, &error)
        }
        guard handle != nil else {
            let cause = withUnsafeBytes(of: error.text) { String(decoding: $0.prefix { $0 != 0 }, as: UTF8.self) }
            throw Unreadable(description: "line \(error.line), column \(error.column): \(cause)")
        }
    }

    /// A number must be finite. What is not UTF-8 in a string is replaced.
    package init(_ content: Content) {
        switch content {
        case .null:
            handle = json_null()
        case .bool(let flag):
            handle = flag ? json_true() : json_false()
        case .number(let number):
            handle = Int64(exactly: number).map { json_integer(json_int_t($0)) } ?? json_real(number)
        case .string(let bytes):
            let text = String(decoding: bytes, as: UTF8.self)
            handle = json_stringn(text, text.utf8.count)
        case .array(let items):
            handle = json_array()
            for item in items { json_array_append(handle, item.handle) }
        case .object(let members):
            handle = json_object()
            for (name, value) in members {
                json_object_set(handle, String(decoding: name, as: UTF8.self), value.handle)
            }
        }
    }

    package convenience init(_ text: String) {
        self.init(.string(Array(text.utf8)))
    }

    package convenience init(members: [(String, JSONValue)]) {
        self.init(.object(members.map { (Array($0.utf8), $1) }))
    }

    init(retaining value: UnsafeMutablePointer<json_t>?) {
        handle = json_incref(value)
    }

    deinit {
        json_decref(handle)
    }

    package var content: Content {
        switch handle?.pointee.type {
        case JSON_TRUE: .bool(true)
        case JSON_FALSE: .bool(false)
        case JSON_INTEGER, JSON_REAL: .number(json_number_value(handle))
        case JSON_STRING:
            .string(Array(UnsafeRawBufferPointer(start: json_string_value(handle), count: json_string_length(handle))))
        case JSON_ARRAY: .array((0..<json_array_size(handle)).map { JSONValue(retaining: json_array_get(handle, $0)) })
        case JSON_OBJECT: .object(members)
        default: .null
        }
    }

    package var text: [UInt8] {
        let flags = Int(JSON_COMPACT | JSON_ENCODE_ANY)
        var bytes = [UInt8](repeating: 0, count: json_dumpb(handle, nil, 0, flags))
        bytes.withUnsafeMutableBytes { buffer in
            _ = json_dumpb(handle, buffer.baseAddress?.assumingMemoryBound(to: CChar.self), buffer.count, flags)
        }
        return bytes
    }

    private var members: [(name: [UInt8], value: JSONValue)] {
        var members: [(name: [UInt8], value: JSONValue)] = []
        var position = json_object_iter(handle)
        while position != nil {
            let name = UnsafeRawBufferPointer(
                start: json_object_iter_key(position), count: json_object_iter_key_len(position))
            members.append((Array(name), JSONValue(retaining: json_object_iter_value(position))))
            position = json_object_iter_next(handle, position)
        }
        return members
    }

    /// Bounds the parser's stack and memory, by the brackets and commas that are outside strings.
    private static func checkShape(of bytes: [UInt8]) throws(Unreadable) {
        var depth = 0
        var values = 0
        var isInString = false
        var isEscaped = false
        for byte in bytes {
            switch Unicode.Scalar(byte) {
            case _ where isEscaped: isEscaped = false
            case "\\": isEscaped = true
            case "\"": isInString.toggle()
            case _ where isInString: break
            case "[", "{":
                depth += 1
                values += 1
            case "]", "}": depth -= 1
            case ",": values += 1
            default: break
            }
            guard depth <= maxDepth else { throw Unreadable(description: "it nests more than \(maxDepth) deep") }
            guard values <= maxValues else { throw Unreadable(description: "it has more than \(maxValues) values") }
        }
    }
}
