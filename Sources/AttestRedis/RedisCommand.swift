/// A command, with its arguments already framed. Each is sent with its length, so any bytes stay data.
package struct RedisCommand {
    private var script: RedisScript?
    private var argumentCount = 0
    private var framedArguments: [UInt8] = []

    package init(_ name: StaticString) {
        framedArguments.reserveCapacity(128)
        add(UnsafeRawBufferPointer(start: name.utf8Start, count: name.utf8CodeUnitCount))
    }

    /// Add the keys first, then the other arguments.
    package init(_ script: RedisScript, keyCount: Int) {
        self.script = script
        framedArguments.reserveCapacity(192)
        self = adding(keyCount)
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
        adding(String(number))
    }

    package consuming func adding(each arguments: some Sequence<[UInt8]>) -> RedisCommand {
        for argument in arguments { argument.withUnsafeBytes { add($0) } }
        return self
    }

    /// Gives `write` the command as RESP, in pieces. A script goes by its digest unless `withSource` is set.
    func write(withSource: Bool, to write: (UnsafeRawBufferPointer) -> Void) {
        withHeader("*", argumentCount + (script == nil ? 0 : 2), write)
        if let script { (withSource ? script.framedWithSource : script.framedWithDigest).withUnsafeBytes(write) }
        framedArguments.withUnsafeBytes(write)
    }

    private mutating func add(_ bytes: UnsafeRawBufferPointer) {
        argumentCount += 1
        framedArguments.appendBulk(bytes)
    }
}

extension [UInt8] {
    mutating func appendBulk(_ bytes: UnsafeRawBufferPointer) {
        withHeader("$", bytes.count) { append(contentsOf: $0) }
        append(contentsOf: bytes)
        append(UInt8(ascii: "\r"))
        append(UInt8(ascii: "\n"))
    }
}

/// A line such as `$12\r\n`, built on the stack from its end.
private func withHeader(_ marker: Unicode.Scalar, _ count: Int, _ body: (UnsafeRawBufferPointer) -> Void) {
    withUnsafeTemporaryAllocation(byteCount: 24, alignment: 1) { line in
        var start = line.count
        func prepend(_ byte: UInt8) {
            start -= 1
            line[start] = byte
        }
        prepend(UInt8(ascii: "\n"))
        prepend(UInt8(ascii: "\r"))
        var rest = count
        repeat {
            prepend(UInt8(ascii: "0") + UInt8(rest % 10))
            rest /= 10
        } while rest > 0
        prepend(UInt8(ascii: marker))
        body(UnsafeRawBufferPointer(rebasing: line[start...]))
    }
}
