import CAttestMessages

/// The memory of one message's C structs, all freed together.
final class Arena {
    private static let blockSize = 1000

    private var free = UnsafeMutableRawBufferPointer(start: nil, count: 0)
    /// Each block begins with the address of the one before.
    private var lastBlock: UnsafeMutableRawPointer?
    private var used = 0
    private var limit = Int.max
    private(set) var wasExhausted = false

    deinit {
        while let block = lastBlock {
            lastBlock = block.load(as: UnsafeMutableRawPointer?.self)
            block.deallocate()
        }
    }

    /// For protobuf-c to unpack with. Without a limit, one legal 4 MiB message can take it over 300 MB.
    func allocator(limit: Int) -> ProtobufCAllocator {
        self.limit = limit
        return ProtobufCAllocator(
            alloc: { owner, size in
                guard let arena = owner.map({ Unmanaged<Arena>.fromOpaque($0).takeUnretainedValue() }) else {
                    return nil
                }
                guard size <= arena.limit - arena.used else {
                    arena.wasExhausted = true
                    return nil
                }
                return arena.allocate(size)
            }, free: { _, _ in }, allocator_data: Unmanaged.passUnretained(self).toOpaque())
    }

    /// A new message, filled in by `fill`.
    func make<Message: CMessage>(_ type: Message.Type, _ fill: (inout Message) -> Void) -> UnsafeMutablePointer<Message>
    {
        let message = allocate(MemoryLayout<Message>.size).bindMemory(to: Message.self, capacity: 1)
        Message.initialize(message)
        fill(&message.pointee)
        return message
    }

    func bytes(_ bytes: [UInt8]) -> ProtobufCBinaryData {
        bytes.withUnsafeBufferPointer(copy)
    }

    func bytes(_ text: String) -> ProtobufCBinaryData {
        var text = text
        return text.withUTF8(copy)
    }

    /// The count and the address of a repeated field.
    func list<Element: BitwiseCopyable>(_ elements: [Element]) -> (Int, UnsafeMutablePointer<Element>?) {
        let memory = allocate(elements.count * MemoryLayout<Element>.stride)
        return (elements.count, memory.initializeMemory(as: Element.self, from: elements, count: elements.count))
    }

    private func copy(_ bytes: UnsafeBufferPointer<UInt8>) -> ProtobufCBinaryData {
        guard let start = bytes.baseAddress, !bytes.isEmpty else { return ProtobufCBinaryData() }
        let memory = allocate(bytes.count).initializeMemory(as: UInt8.self, from: start, count: bytes.count)
        return ProtobufCBinaryData(len: bytes.count, data: memory)
    }

    private func allocate(_ size: Int) -> UnsafeMutableRawPointer {
        let size = max(8, (size + 7) & ~7)
        used += size
        if let start = free.baseAddress, size <= free.count {
            free = UnsafeMutableRawBufferPointer(rebasing: free[size...])
            return start
        }
        let capacity = max(size, Self.blockSize)
        let block = UnsafeMutableRawPointer.allocate(byteCount: 8 + capacity, alignment: 8)
        block.storeBytes(of: lastBlock, as: UnsafeMutableRawPointer?.self)
        lastBlock = block
        free = UnsafeMutableRawBufferPointer(start: block + 8 + size, count: capacity - size)
        return block + 8
    }
}
