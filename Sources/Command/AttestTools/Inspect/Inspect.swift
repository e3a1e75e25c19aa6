import AttestNetworking
import AttestSupport
package import AttestVerifier

/// Prints the inspection of an object, and throws if a step failed.
package func inspect(_ content: [UInt8], expecting expected: Inspection.Expectations, asJSON: Bool) throws {
    let inspection = Inspection(of: objectBytes(in: content), expecting: expected)
    Console.output.write(asJSON ? try inspection.json : inspection.text)
    guard inspection.failures.isEmpty else { throw ToolFailure("\(counted(inspection.failures.count, "step")) failed") }
}

/// The object in a file that has its bytes, or their text as it is copied from a log, a JSON string or a URL.
func objectBytes(in content: [UInt8]) -> [UInt8] {
    let text = Files.text(of: content).trimmed
    let bare = text.replacing("\\/", with: "/").replacing("\\n", with: "").filter {
        !"\"'".contains($0) && !$0.isWhitespace
    }
    return bytes(fromHexOrBase64: Array(percentDecoded(bare.utf8).utf8)) ?? content
}
