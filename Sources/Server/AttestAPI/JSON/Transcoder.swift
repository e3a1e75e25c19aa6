import AttestJSON
package import AttestModel
import AttestSupport

/// Turns any message of the contract into protobuf's JSON mapping and back. It goes by the descriptors alone, so a new
/// call needs no work here.
///
/// protobuf-c has no JSON mapping. That of C++ would bring a second protobuf runtime and a second JSON parser with it.
package enum Transcoder {
    /// The full names of a method's two messages.
    package static func types(ofMethod path: String) -> (request: String, response: String)? {
        ProtoCatalog.embedded.schema.methods[path]
    }

    package static func message(ofType type: String, fromJSON json: [UInt8]) throws(CallFailure) -> [UInt8] {
        let value: JSONValue
        do {
            value = try JSONValue(parsing: json)
        } catch {
            throw .invalidArgument("the body cannot be read as JSON: \(escaped(error.description))")
        }
        return try FromJSON(schema: ProtoCatalog.embedded.schema).message(value, ofType: type, at: "the body")
    }

    package static func json(ofMessage message: [UInt8], ofType type: String) -> [UInt8] {
        ToJSON(schema: ProtoCatalog.embedded.schema).message(message, ofType: type).text
    }
}
