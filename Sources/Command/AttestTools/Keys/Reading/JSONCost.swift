import AttestSupport
import FoundationEssentials

/// Refuses JSON that `JSONDecoder` would take far too long over: that of a great depth, and that in which the name of
/// a member has a long run of combining marks. No table of keys has either. It takes linear time.
///
/// Jansson would need no such check, but it refuses or rounds a whole number past 2^63, and a subject may be one.
func checkCostOfDecoding(_ json: [UInt8]) throws(ToolFailure) {
    let maxDepth = 12
    var depth = 0
    var lastString = json[..<0]
    var position = 0
    while position < json.count {
        switch Unicode.Scalar(json[position]) {
        case "\"":
            lastString = json[position..<endOfString(in: json, startingAt: position)]
            position = lastString.endIndex - 1
        case ":":
            try checkName(lastString)
            lastString = []
        case "[", "{":
            depth += 1
            guard depth <= maxDepth else { throw ToolFailure("the line nests more than \(maxDepth) lists or objects") }
        case "]", "}":
            depth -= 1
        default:
            break
        }
        position += 1
    }
}

/// The position after its closing quote, or the end of the text.
private func endOfString(in json: [UInt8], startingAt quote: Int) -> Int {
    var position = quote + 1
    while position < json.count, json[position] != UInt8(ascii: "\"") {
        position += json[position] == UInt8(ascii: "\\") ? 2 : 1
    }
    return min(json.count, position + 1)
}

private func checkName(_ literal: ArraySlice<UInt8>) throws(ToolFailure) {
    let isPlain = literal.allSatisfy { $0.isPrintable && $0 != UInt8(ascii: "\\") }
    // A lone string is decoded without being hashed.
    guard !isPlain, let name = try? JSONDecoder().decode(String.self, from: Data(literal)) else { return }
    guard !name.hasLongRunOfMarks else { throw ToolFailure("the name of a member: \(String.longRunOfMarks)") }
}
