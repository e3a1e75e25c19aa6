import AttestModel
import AttestSupport
import FoundationEssentials

/// The causes of one subject's block, as Redis holds them. docs/reference/storage.md has the layout.
///
/// A record with only the version is a block without a cause.
enum BlockRecord {
    private static let format: UInt8 = 1
    private static let coversInstallationsFlag: UInt8 = 1
    private static let hasAccountFlag: UInt8 = 2
    private static let timeSize = 6
    private static let lengthSize = 2

    /// It is empty if there is no cause.
    static func bytes(of blocks: [Block]) -> [UInt8] {
        blocks.isEmpty ? [] : [format] + blocks.flatMap(bytes)
    }

    static func blocks(in record: [UInt8]?) throws(StoreUnavailable) -> [Block] {
        guard let record else { return [] }
        let damage = StoreUnavailable(unreadable: "block", format: record.first)
        guard record.first == format else { throw damage }
        var rest = record.dropFirst()
        var blocks: [Block] = []
        while !rest.isEmpty {
            guard let block = takeBlock(from: &rest) else { throw damage }
            blocks.append(block)
        }
        return blocks.isEmpty ? [Block()] : blocks
    }

    private static func bytes(of block: Block) -> [UInt8] {
        var flags: UInt8 = 0
        if block.coversInstallations { flags |= coversInstallationsFlag }
        if block.throughAccount != nil { flags |= hasAccountFlag }
        var bytes = [flags]
        bytes.append(bigEndian: UInt64(clamping: block.at?.unixMilliseconds ?? 0), width: timeSize)
        bytes += block.throughAccount?.tag.bytes ?? []
        let names = [block.subject?.bytes ?? [], block.throughAccount?.name?.bytes ?? []]
        for text in names + [Array(block.by.utf8), Array(block.note.utf8)] {
            let kept = text.prefix(Int(UInt16.max))
            bytes.append(bigEndian: UInt64(kept.count), width: lengthSize)
            bytes += kept
        }
        return bytes
    }

    private static func takeBlock(from rest: inout ArraySlice<UInt8>) -> Block? {
        guard let flags = rest.popFirst(), let milliseconds = rest.take(timeSize)?.bigEndianValue,
            let accountTag = rest.take(flags & hasAccountFlag == 0 ? 0 : SubjectTag.size),
            let subject = takeText(from: &rest), let account = takeText(from: &rest),
            let by = takeText(from: &rest), let note = takeText(from: &rest)
        else { return nil }
        var block = Block(
            subject: name(subject), at: milliseconds == 0 ? nil : Date(unixMilliseconds: Int64(milliseconds)),
            by: String(decoding: by, as: UTF8.self), note: String(decoding: note, as: UTF8.self))
        block.coversInstallations = flags & coversInstallationsFlag != 0
        block.throughAccount = SubjectTag(bytes: accountTag).map { Block.Account(tag: $0, name: name(account)) }
        return block
    }

    private static func takeText(from rest: inout ArraySlice<UInt8>) -> ArraySlice<UInt8>? {
        guard let length = rest.take(lengthSize)?.bigEndianValue else { return nil }
        return rest.take(Int(length))
    }

    private static func name(_ bytes: ArraySlice<UInt8>) -> Subject? {
        bytes.isEmpty ? nil : Subject(stored: Array(bytes))
    }
}
