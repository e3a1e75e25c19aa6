import AttestCrypto
import AttestSupport

/// A Lua script. The client sends its source whenever Redis does not know it.
package final class RedisScript: Sendable {
    let framedWithDigest: [UInt8]
    let framedWithSource: [UInt8]

    package init(_ source: String) {
        framedWithDigest = Self.frame("EVALSHA", hex(sha1(Array(source.utf8))))
        framedWithSource = Self.frame("EVAL", source)
    }

    private static func frame(_ arguments: String...) -> [UInt8] {
        arguments.reduce(into: []) { output, argument in Array(argument.utf8).withUnsafeBytes { output.appendBulk($0) }
        }
    }
}
