import AttestModel
import AttestSupport
import FoundationEssentials

/// One cause of a block in the commands' JSON and in an export, with the contract's field names. None may change.
struct BlockJSON: Codable {
    let subject: String?
    let at: String?
    let by: String
    let note: String
    let withInstallations: Bool
    let throughAccount: String?
    let throughAccountHash: String?

    init(_ block: Block) {
        subject = block.subject?.text
        at = block.at?.preciseRFC3339
        by = block.by
        note = block.note
        withInstallations = block.coversInstallations
        throughAccount = block.throughAccount?.name?.text
        throughAccountHash = block.throughAccount.map { hex($0.tag.bytes) }
    }

    fileprivate func block() throws -> Block {
        var block = Block(subject: try subject.map(readSubject), at: try at.map(readTime), by: by, note: note)
        block.coversInstallations = withInstallations
        if let throughAccountHash {
            block.throughAccount = Block.Account(
                tag: try readTag(throughAccountHash), name: try throughAccount.map(readSubject))
        }
        return block
    }
}

/// A tier and what is used, in an export. No name may change.
struct AllowanceJSON: Codable {
    struct Use: Codable {
        let quota: String
        let window: String
        let windowStart: String
        let used: UInt64
    }

    let tier: String?
    let tierUntil: String?
    let uses: [Use]

    init(_ allowance: Allowance) {
        tier = allowance.tier?.name
        tierUntil = allowance.tier?.until?.preciseRFC3339
        uses = allowance.uses.map {
            Use(quota: $0.quota, window: $0.window, windowStart: $0.windowStart.rfc3339, used: $0.used)
        }
    }

    fileprivate func allowance() throws -> Allowance {
        let until = try tierUntil.map(readTime)
        let counts = try uses.map {
            Allowance.Use(quota: $0.quota, window: $0.window, windowStart: try readTime($0.windowStart), used: $0.used)
        }
        return Allowance(tier: tier.map { Tier(name: $0, until: until) }, uses: counts)
    }
}

/// A line of an export that has a subject's block, exemption, links or allowance. No name may change.
struct SubjectRecordJSON: Codable {
    /// The member that tells such a line from a key's.
    static let marker = "attestd_subject_hash"

    let format: Int
    let attestdSubjectHash: String
    let blocks: [BlockJSON]
    let exemptUntil: String?
    let account: String?
    let installations: [String]
    let allowance: AllowanceJSON?

    init(_ record: SubjectRecord) {
        format = KeyJSON.exportFormat
        attestdSubjectHash = hex(record.tag.bytes)
        blocks = record.blocks.map(BlockJSON.init)
        exemptUntil = record.exemptUntil?.preciseRFC3339
        account = record.account?.text
        installations = record.installations.map(\.text)
        allowance = record.allowance.map(AllowanceJSON.init)
    }

    static func read(_ json: [UInt8]) throws(ToolFailure) -> SubjectRecord {
        let decoder = JSONDecoder()
        decoder.keyDecodingStrategy = .convertFromSnakeCase
        guard let line = try? decoder.decode(Self.self, from: Data(json)) else {
            throw ToolFailure("the line has \(marker), and is not as attestd keys export writes it")
        }
        do {
            var record = SubjectRecord(tag: try readTag(line.attestdSubjectHash))
            record.blocks = try line.blocks.map { try $0.block() }
            record.exemptUntil = try line.exemptUntil.map(readTime)
            record.account = try line.account.map(readSubject)
            record.installations = try line.installations.map(readSubject)
            record.allowance = try line.allowance?.allowance()
            return record
        } catch {
            throw ToolFailure("\(error)")
        }
    }
}

private func readSubject(_ text: String) throws -> Subject {
    try Subject(Array(text.utf8))
}

private func readTime(_ text: String) throws -> Date {
    guard let time = Date(rfc3339: text.utf8) else { throw ToolFailure("\(quoted(text)) is not an RFC 3339 time") }
    return time
}

private func readTag(_ text: String) throws -> SubjectTag {
    guard let tag = bytes(fromHex: text.utf8).flatMap({ SubjectTag(bytes: $0) }) else {
        throw ToolFailure("\(quoted(text)) is not a subject's hash of \(SubjectTag.size) bytes in hex")
    }
    return tag
}
