import AttestCrypto
import AttestModel
import AttestSupport
import AttestTestSupport
import FoundationEssentials
import Testing

@testable import AttestTools

private let point = [4] + Array(UInt8(101)...164)
private let key = Base64.encode(point)

/// Each row as its line and its key or problem. The bytes arrive a few at a time, as from a pipe.
private func read(_ content: [UInt8], pieceSize: Int = 3) throws -> [(line: Int, key: Result<PortableKey, ToolFailure>)]
{
    var rest = content[...]
    var rows = try keyRows(in: LineReader { Array(rest.take(min(pieceSize, rest.count)) ?? []) })
    var results: [(Int, Result<PortableKey, ToolFailure>)] = []
    while let row = try rows?.next() {
        results.append(
            (row.line, Result { () throws(ToolFailure) in try KeyCells(cells: row.cells.get(), dateOrder: nil).key() }))
    }
    return results
}

private func summary(_ text: String) throws -> [String] {
    try read(bytes(text), pieceSize: 4096).map { line, key in
        switch key {
        case .success(let key): "\(line): \(String(decoding: key.subject, as: UTF8.self))"
        case .failure(let problem): "\(line): \(problem)"
        }
    }
}

private let clean = "subject,public_key,counter,revoked\nzoë 😀,\(key),1200,true\n"

private let spellings: [[UInt8]] = [
    bytes(clean), bytes("\u{FEFF}" + clean.replacing("\n", with: "\r\n")), bytes(clean.replacing("\n", with: "\r")),
    [0xFF, 0xFE] + clean.replacing(",", with: "\t").utf16.flatMap { [UInt8($0 & 255), UInt8($0 >> 8)] },
    bytes("sep=;\nKeys, all\n\nSubject;Public Key;Note;COUNTER;Revoked;\n;;;;\nzoë 😀;\(hex(point));\"a\nb\";1200,0;Y;"),
    bytes("user_id, publicKey, sign_count, revoked_at\n\"zoë 😀\", \\x\(hex(point.dropFirst())), \"1,200\", 2026-01-02"),
    bytes(
        "subject|public_key|counter|revoked|receipt\nzoë 😀|\"\(PEMBlock(label: "K", der: point).text)\"|1.200E+03|t|\\N"
    ),
    bytes(#"{"subject":"zoë 😀","publicKey":"\#(key)","counter":"1200","revoked":1,"receipt":null,"tags":[1]}"#),
]

@Suite struct KeyFileTests {
    @Test(arguments: spellings)
    func aFileAsPeopleSaveItGivesTheSameKey(content: [UInt8]) throws {
        var expected = PortableKey()
        expected.subject = bytes("zoë 😀")
        expected.publicKey = point
        expected.counter = 1200
        expected.isRevoked = true
        #expect(try read(content).map { try $0.key.get() } == [expected])
    }

    @Test func anExportedKeyReadsBackToTheMillisecond() throws {
        var random = SeededGenerator(seed: 4)
        for _ in 0..<200 {
            var key = PortableKey()
            key.subject = bytes(" \"NULL\\ ")
            key.publicKey = point
            key.receipt = [0xFB, 0xFF, 0]
            let time = Date(unixMilliseconds: Int64(random.number(in: 1_500_000_000_000...1_900_000_000_000)))
            key.attestedAt = time
            key.risk = Risk(metric: 0, reportedAt: time)
            let back = try read(bytes(jsonLine(KeyJSON(key, format: 1))))[0].key.get()
            #expect(
                [back.attestedAt, back.risk?.reportedAt].allSatisfy { $0?.unixMilliseconds == time.unixMilliseconds })
            #expect((back.subject, back.receipt, back.risk?.metric) == (key.subject, key.receipt, 0))
        }
    }

    @Test func aBadRowIsNamedAndCostsNoOther() throws {
        let rows = [
            "subject,public_key,counter", "\"a,\(key),1", "b,\(key),1.000", "c,\(key)", "1.2E+11,\(key),1", "d,?,1",
            "e," + String(repeating: "A", count: 300_000), "subject,public_key,counter", "f,\(key),1",
        ]
        #expect(
            try summary(rows.joined(separator: "\n")) == [
                "2: a quote opens and is not closed",
                "3: counter: expected a whole number from 0 to 4294967295, saw \"1.000\"",
                "4: expected 3 fields, as in the header, saw 2",
                "5: subject \"1.2E+11\" is a number that a spreadsheet has rounded; save it as text",
                "6: public_key: expected PEM, a JSON Web Key, base64 or hex, saw \"?\"",
                "7: the line is longer than 262144 bytes",
                "9: f",
            ])
        #expect(
            try summary("{\"format\":2}\n{\"subject\n\n{\"subject\":12345678901234567890,\"public_key\":\"\(key)\"}")
                == [
                    "1: format \"2\" needs a later attestd, or --ignore-column format",
                    "2: expected one whole JSON object, saw \"{\\\"subject\"",
                    "4: 12345678901234567890",
                ])
    }

    @Test(arguments: [
        ("subject,key\n", "line 1: the header has no public_key"), ("a,b\n", "none of the first 100 lines"),
        ("user,user_id,public_key\n", "both \"user\" and \"user_id\" could be subject"),
        ("[\n{}]", "one JSON document"),
        ("PK\u{3}\u{4}", "a workbook"),
    ])
    func aFileThatCannotBeReadSaysWhy(text: String, words: String) {
        #expect(#expect(throws: ToolFailure.self) { try summary(text) }?.description.contains(words) == true)
    }

    @Test(arguments: [
        "2026-04-21T18:03:00Z", "2026-04-21 18:03", "2026-04-21 20:03:00+02", "2026-04-21 13:03:00.000 -0500",
        "2026-04-21 18:03:00 UTC", "2026-04-21 18:03:00 +0000 UTC", "2026/4/21 18:03", "21.04.2026 18:03:00",
        "21/04/2026 18:03", "4/21/2026 6:03 PM", "Tue, 21 Apr 2026 18:03:00 GMT", "April 21st, 2026 at 6:03pm",
        "21-APR-2026 18:03", "1776794580", "1776794580000", "1776794580.0",
    ])
    func aDateIsReadInItsUsualSpellings(text: String) throws {
        #expect(try Date(spelled: text, order: nil).rfc3339 == "2026-04-21T18:03:00Z")
    }

    @Test func aDateIsNeverGuessed() throws {
        for text in ["03/04/2026", "21/04/26", "2026-02-30", "46133.75", "2026-04-21 18:03 EST", "2026-04-21 13:03 pm"]
        {
            #expect(throws: ToolFailure.self) { try Date(spelled: text, order: nil) }
        }
        let readings = try DateOrder.allCases.map { try Date(spelled: "03/04/2026", order: $0).rfc3339 }
        #expect(readings == ["2026-04-03T00:00:00Z", "2026-03-04T00:00:00Z"])
    }
}

/// Swift would take seconds to hash or compare such text, so it must be refused before it becomes a name or a word.
@Suite struct CombiningMarkTests {
    private let marks = String(repeating: "\u{301}\u{316}", count: 16)
    private let problem = "expected text, saw more than 30 combining marks in a row"

    @Test func aLongRunIsNamedWhereverItStands() throws {
        let escaped = String(repeating: #"\u0301"#, count: 31)
        #expect(try summary(#"{"subject":"a","x\#(marks)":1}"#) == ["1: the name of a member: \(problem)"])
        #expect(try summary(#"{"a":[{"x\#(escaped)" : 1}]}"#) == ["1: the name of a member: \(problem)"])
        #expect(try summary("subject,public_key,revoked\na,\(key),x\(marks)") == ["2: revoked: \(problem)"])
        #expect(throws: ToolFailure.self) { try summary("subject,public_key,x\(marks)\na,\(key),1") }
    }

    @Test func aSubjectMayHaveOne() throws {
        #expect(try summary(#"{"subject":"a\#(marks)","public_key":"\#(key)"}"#) == ["1: a\(marks)"])
    }
}
