import AttestModel
import AttestSupport
import CAttestMessages

/// A struct that protobuf-c generated.
protocol CMessage {
    typealias Initializer = (UnsafeMutablePointer<Self>?) -> Void

    init()
    var base: ProtobufCMessage { get }
    static var initialize: Initializer { get }
}

extension CMessage {
    /// Unpacks `bytes`. The message and all that it points to are valid only within `read`.
    static func decode<Value>(_ bytes: [UInt8], _ read: (Self) throws(CallFailure) -> Value) throws(CallFailure)
        -> Value
    {
        var blank = Self()
        initialize(&blank)
        let roomForStructs = 1 << 20
        return try Arena.with(limit: bytes.count + roomForStructs) { arena -> Result<Value, CallFailure> in
            var allocator = arena.allocator
            guard let message = protobuf_c_message_unpack(blank.base.descriptor, &allocator, bytes.count, bytes) else {
                let name = String(cString: blank.base.descriptor.pointee.name)
                let problem =
                    arena.isExhausted ? "this \(name) has too many fields" : "the message is not a valid \(name)"
                return .failure(.invalidArgument(problem))
            }
            return Result { () throws(CallFailure) in try read(UnsafeRawPointer(message).load(as: Self.self)) }
        }.get()
    }

    /// `head` has other fields of the same message, already encoded.
    static func encode(after head: [UInt8] = [], _ fill: (inout Self, Arena) -> Void) -> [UInt8] {
        Arena.with { arena in
            let message = UnsafeRawPointer(arena.make(Self.self) { fill(&$0, arena) }).assumingMemoryBound(
                to: ProtobufCMessage.self)
            var bytes = [UInt8](zeros: head.count + protobuf_c_message_get_packed_size(message))
            bytes.withUnsafeMutableBufferPointer { buffer in
                let endOfHead = buffer.update(fromContentsOf: head)
                protobuf_c_message_pack(message, buffer.baseAddress?.advanced(by: endOfHead))
            }
            return bytes
        }
    }
}

extension ProtobufCBinaryData {
    var bytes: [UInt8] {
        Array(UnsafeBufferPointer(start: data, count: len))
    }

    /// It is valid only as long as the message is.
    var buffer: UnsafeRawBufferPointer {
        UnsafeRawBufferPointer(start: data, count: len)
    }

    /// The field as text, with anything that is not UTF-8 replaced.
    var text: String {
        String(decoding: UnsafeBufferPointer(start: data, count: len), as: UTF8.self)
    }

    /// For a field that is looked up as a name.
    var name: String {
        String(name: buffer)
    }
}

/// The subjects of a repeated field in a server's answer.
func subjects(_ count: Int, _ list: UnsafeMutablePointer<ProtobufCBinaryData>?) -> [Subject] {
    UnsafeBufferPointer(start: list, count: count).map { Subject(stored: $0.bytes) }
}

/// The messages of a repeated field.
func elements<Message>(_ count: Int, _ list: UnsafeMutablePointer<UnsafeMutablePointer<Message>?>?) -> [Message] {
    UnsafeBufferPointer(start: list, count: count).compactMap { $0?.pointee }
}
