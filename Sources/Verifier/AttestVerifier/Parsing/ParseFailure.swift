/// Bytes that are not what they should be. The caller knows which reason that amounts to.
struct ParseFailure: Error, Equatable {
    let expected: String
    let seen: String
}

/// Runs a parser, and turns its failure into a rejection of `subject`.
func parsing<Value>(
    _ subject: @autoclosure () -> String, or reason: Rejection.Reason, _ parse: () throws(ParseFailure) -> Value
) throws(Rejection) -> Value {
    do {
        return try parse()
    } catch {
        throw Rejection(reason, of: subject(), expected: error.expected, seen: error.seen)
    }
}

func required<Value>(_ value: Value?, _ name: @autoclosure () -> String) throws(ParseFailure) -> Value {
    guard let value else { throw ParseFailure(expected: name(), seen: "none") }
    return value
}

func checkSize(of bytes: [UInt8], atMost limit: Int) throws(ParseFailure) {
    guard !bytes.isEmpty, bytes.count <= limit else {
        throw ParseFailure(expected: "1 to \(limit) bytes", seen: "\(bytes.count)")
    }
}
