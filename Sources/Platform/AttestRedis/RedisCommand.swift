import AttestSupport

/// A command, with its arguments already framed. Each is sent with its length, so any bytes stay data.
package struct RedisCommand {
    private var script: RedisScript?
    private(set) var isDurable = false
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

    package consuming func adding(each arguments: [[UInt8]]) -> RedisCommand {
        for argument in arguments { argument.withUnsafeBytes { add($0) } }
        return self
    }

    /// Its reply will wait until the replicas that the settings ask for have the write.
    package consuming func durable() -> RedisCommand {
        isDurable = true
        return self
    }

    /// The slot of the first key, which follows the command's name or a script's count of keys.
    var slot: Int {
        var rest = framedArguments[...]
        var argument = rest.prefix(0)
        for _ in 0..<min(2, argumentCount) {
            let digits = rest.dropFirst().prefix(while: \.isDigit)
            let length = digits.reduce(0) { $0 * 10 + Int($1 - UInt8(ascii: "0")) }
            argument = rest[digits.endIndex...].dropFirst(2).prefix(length)
            rest = rest[argument.endIndex...].dropFirst(2)
        }
        return hashSlot(of: argument)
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
