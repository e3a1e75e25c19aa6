/// Finds fields in a protobuf message that arrives in pieces, in bounded memory. protobuf-c needs a message whole.
///
/// It looks only at fields that have a length: strings, bytes and messages.
struct FieldScanner {
    /// The numbers of the fields that lead to a field, and then its own.
    typealias Path = [UInt64]

    enum Interest {
        case none
        /// It is a message with fields of interest.
        case inner
        /// Its first `maxValueSize` bytes are wanted.
        case value
    }

    private enum State {
        case tag
        case length(ofField: UInt64)
        case number
        case skipping(until: Int)
        case keeping(until: Int)
        case invalid
    }

    static let maxValueSize = 1024

    private let interest: (Path) -> Interest
    private var state = State.tag
    private var position = 0
    private var path: Path = []
    /// Where each message in `path` ends.
    private var ends: [Int] = []
    private var varint: (value: UInt64, bits: UInt64) = (0, 0)
    private var value: [UInt8] = []
    private var isValueCut = false

    init(interest: @escaping (Path) -> Interest) {
        self.interest = interest
    }

    /// Whether the bytes so far are a whole message.
    var isWhole: Bool {
        if case .tag = state { path.isEmpty && varint.bits == 0 } else { false }
    }

    mutating func read(_ piece: UnsafeRawBufferPointer, found: (Path, _ value: [UInt8], _ isCut: Bool) -> Void) {
        var rest = piece[...]
        while true {
            switch state {
            case .invalid:
                return
            case .tag, .length, .number:
                guard let byte = rest.popFirst() else { return }
                position += 1
                if let number = addToVarint(byte) { took(number) }
            case .skipping(let end):
                _ = take(from: &rest, until: end)
                guard position == end else { return }
                endField()
            case .keeping(let end):
                value += take(from: &rest, until: end).prefix(Self.maxValueSize - value.count)
                guard position == end else { return }
                found(path, value, isValueCut)
                path.removeLast()
                endField()
            }
        }
    }

    private mutating func take(from rest: inout Slice<UnsafeRawBufferPointer>, until end: Int)
        -> UnsafeRawBufferPointer
    {
        let taken = UnsafeRawBufferPointer(rebasing: rest.prefix(end - position))
        rest.removeFirst(taken.count)
        position += taken.count
        return taken
    }

    /// Returns the number once its last byte has come.
    private mutating func addToVarint(_ byte: UInt8) -> UInt64? {
        varint.value |= UInt64(byte & 0x7F) << varint.bits
        varint.bits += 7
        guard byte < 0x80 else { return nil }
        defer { varint = (0, 0) }
        return varint.value
    }

    private mutating func took(_ number: UInt64) {
        switch state {
        case .tag: beginField(number >> 3, wireType: number & 7)
        case .length(let field): beginContent(ofField: field, size: number)
        default: endField()
        }
    }

    private mutating func beginField(_ field: UInt64, wireType: UInt64) {
        state =
            switch wireType {
            case 0: .number
            case 1: .skipping(until: position + 8)
            case 2: .length(ofField: field)
            case 5: .skipping(until: position + 4)
            default: .invalid
            }
    }

    private mutating func beginContent(ofField field: UInt64, size: UInt64) {
        guard let size = Int32(exactly: size).map(Int.init) else {
            state = .invalid
            return
        }
        path.append(field)
        switch interest(path) {
        case .none:
            path.removeLast()
            state = .skipping(until: position + size)
        case .inner:
            ends.append(position + size)
            endField()
        case .value:
            value = []
            isValueCut = size > Self.maxValueSize
            state = .keeping(until: position + size)
        }
    }

    /// The messages that end with the field end too.
    private mutating func endField() {
        while ends.last == position {
            ends.removeLast()
            path.removeLast()
        }
        let hasOverrun = ends.last.map { $0 < position } ?? false
        state = hasOverrun ? .invalid : .tag
    }
}
