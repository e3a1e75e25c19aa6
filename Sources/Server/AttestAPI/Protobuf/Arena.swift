import AttestModel
import CAttestMessages

/// The memory of one message's C structs, all freed together. A usual message fits in the first block, on the stack.
struct Arena {
    private struct State {
        var free: UnsafeMutableRawBufferPointer
        /// Each block on the heap begins with the address of the one before.
        var lastBlock: UnsafeMutableRawPointer?
        var allowance: Int
    }

    private static let blockSize = 1024

    private let state: UnsafeMutablePointer<State>

    /// The arena is valid only within `body`. `limit` binds what protobuf-c allocates from it: without one, a legal
    /// message of 4 MiB can take it over 300 MB.
    @inline(__always)
    static func with<Value>(limit: Int = .max, _ body: (Arena) -> Value) -> Value {
        withUnsafeTemporaryAllocation(byteCount: blockSize, alignment: 8) { firstBlock in
            var state = State(free: firstBlock, allowance: limit)
            defer {
                while let block = state.lastBlock {
                    state.lastBlock = block.load(as: UnsafeMutableRawPointer?.self)
                    block.deallocate()
                }
            }
            return withUnsafeMutablePointer(to: &state) { body(Arena(state: $0)) }
        }
    }

    var isExhausted: Bool {
        state.pointee.allowance < 0
    }

    var allocator: ProtobufCAllocator {
        ProtobufCAllocator(
            alloc: { state, size in
                guard let arena = state.map({ Arena(state: $0.assumingMemoryBound(to: State.self)) }) else {
                    return nil
                }
                arena.state.pointee.allowance -= size + 8
                return arena.isExhausted ? nil : arena.allocate(size)
            }, free: { _, _ in }, allocator_data: state)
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

    /// Sets a repeated field, which protobuf-c holds as a count and an address.
    func setList<Element: BitwiseCopyable>(
        count: inout Int, items: inout UnsafeMutablePointer<Element>?, to elements: [Element]
    ) {
        let memory = allocate(elements.count * MemoryLayout<Element>.stride)
        count = elements.count
        items = memory.initializeMemory(as: Element.self, from: elements, count: elements.count)
    }

    func setList(count: inout Int, items: inout UnsafeMutablePointer<ProtobufCBinaryData>?, subjects: [Subject]) {
        setList(count: &count, items: &items, to: subjects.map { bytes($0.bytes) })
    }

    private func copy(_ bytes: UnsafeBufferPointer<UInt8>) -> ProtobufCBinaryData {
        guard let start = bytes.baseAddress, !bytes.isEmpty else { return ProtobufCBinaryData() }
        let memory = allocate(bytes.count).initializeMemory(as: UInt8.self, from: start, count: bytes.count)
        return ProtobufCBinaryData(len: bytes.count, data: memory)
    }

    private func allocate(_ size: Int) -> UnsafeMutableRawPointer {
        let size = max(8, (size + 7) & ~7)
        let free = state.pointee.free
        if let start = free.baseAddress, size <= free.count {
            state.pointee.free = UnsafeMutableRawBufferPointer(rebasing: free[size...])
            return start
        }
        let capacity = max(size, Self.blockSize)
        let block = UnsafeMutableRawPointer.allocate(byteCount: 8 + capacity, alignment: 8)
        block.storeBytes(of: state.pointee.lastBlock, as: UnsafeMutableRawPointer?.self)
        state.pointee.lastBlock = block
        state.pointee.free = UnsafeMutableRawBufferPointer(start: block + 8 + size, count: capacity - size)
        return block + 8
    }
}
