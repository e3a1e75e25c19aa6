import CAttestCSV

/// libcsv, fed a line at a time. Spaces around a field that has no quotes are dropped.
final class CSVParser {
    static let delimiters = Array(",;\t|".utf8)

    private let state = UnsafeMutablePointer<csv_parser>.allocate(capacity: 1)
    private var fields: [[UInt8]] = []
    private var isRecordComplete = false

    init(delimiter: UInt8) {
        csv_init(state, UInt8(CSV_REPALL_NL))
        csv_set_delim(state, delimiter)
        // A tab would otherwise count as a space, even as the delimiter.
        csv_set_space_func(state) { $0 == UInt8(ascii: " ") ? 1 : 0 }
    }

    deinit {
        csv_free(state)
        state.deallocate()
    }

    /// The record that this line ends, or nil if a quoted field goes on.
    func record(endingWith line: [UInt8]) -> [[UInt8]]? {
        csv_parse(
            state, line + [0x0A], line.count + 1,
            { bytes, count, owner in
                CSVParser.at(owner)?.fields.append(Array(UnsafeRawBufferPointer(start: bytes, count: count)))
            }, { _, owner in CSVParser.at(owner)?.isRecordComplete = true }, Unmanaged.passUnretained(self).toOpaque())
        guard isRecordComplete else { return nil }
        defer {
            fields = []
            isRecordComplete = false
        }
        return fields
    }

    /// Forgets a record that is not complete.
    func reset() {
        csv_fini(state, nil, nil, nil)
        fields = []
    }

    private static func at(_ address: UnsafeMutableRawPointer?) -> CSVParser? {
        address.map { Unmanaged<CSVParser>.fromOpaque($0).takeUnretainedValue() }
    }
}
