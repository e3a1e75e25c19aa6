/// A command, with its arguments already framed. Each is sent with its length, so any bytes stay data.
package struct RedisCommand {
    private(set) var script: RedisScript?
    private var argumentCount = 0
    private var framedArguments: [UInt8] = []

    package init(_ name: StaticString) {
        framedArguments.reserveCapacity(160)
        add(name)
    }

    /// Add the keys first, then the other arguments.
    package init(_ script: RedisScript, keyCount: Int) {
        self.script = script
        framedArguments.reserveCapacity(256)
        add(keyCount)
    }

    package consuming func adding(_ bytes: [UInt8]) -> RedisCommand {
        bytes.withUnsafeBytes { add($0) }
        return self
    }

    package consuming func adding(_ text: String) -> RedisCommand {
        var text = text
        text.withUTF8 { add(UnsafeRawBufferPointer($0)) }
        return self
    }

    package consuming func adding(_ number: Int) -> RedisCommand {
        add(number)
        return self
    }

    /// Appends the command as RESP. A script goes by its digest unless `withSource` is set.
    func write(to output: inout [UInt8], withSource: Bool) {
        output.appendHeader("*", argumentCount + (script == nil ? 0 : 2))
        if let script { output += withSource ? script.framedWithSource : script.framedWithDigest }
        output += framedArguments
    }

    private mutating func add(_ literal: StaticString) {
        add(UnsafeRawBufferPointer(start: literal.utf8Start, count: literal.utf8CodeUnitCount))
    }

    private mutating func add(_ number: Int) {
        var text = String(number)
        text.withUTF8 { add(UnsafeRawBufferPointer($0)) }
    }

    private mutating func add(_ bytes: UnsafeRawBufferPointer) {
        argumentCount += 1
        framedArguments.appendBulk(bytes)
    }
}

extension [UInt8] {
    mutating func appendBulk(_ bytes: UnsafeRawBufferPointer) {
        appendHeader("$", bytes.count)
        append(contentsOf: bytes)
        appendLineEnd()
    }

    fileprivate mutating func appendHeader(_ marker: Unicode.Scalar, _ count: Int) {
        append(UInt8(ascii: marker))
        appendDigits(count)
        appendLineEnd()
    }

    private mutating func appendDigits(_ number: Int) {
        if number >= 10 { appendDigits(number / 10) }
        append(UInt8(ascii: "0") + UInt8(number % 10))
    }

    private mutating func appendLineEnd() {
        append(UInt8(ascii: "\r"))
        append(UInt8(ascii: "\n"))
    }
}
