import AttestSupport
import CAttestYAML

/// A YAML value with the line on which it starts. Scalars stay text, so `1.10` and `no` mean what a setting says.
struct YAML {
    enum Value {
        case null
        case scalar(String)
        case list([YAML])
        case mapping([(key: YAML, value: YAML)])
    }

    struct SyntaxError: Error {
        let line: Int
        let problem: String
    }

    let line: Int
    let value: Value

    /// Parses one document with libyaml, which reads byte order marks, UTF-16 and any line ending.
    static func parse(_ bytes: [UInt8]) throws(SyntaxError) -> YAML {
        guard !bytes.isEmpty else { return YAML(line: 1, value: .null) }
        return try bytes.withUnsafeBufferPointer { (input) throws(SyntaxError) in
            try YAMLParser(input).checkDepth()
            let parser = YAMLParser(input)
            let first = try parser.nextDocument() ?? YAML(line: 1, value: .null)
            while let another = try parser.nextDocument() {
                if case .null = another.value { continue }
                throw SyntaxError(line: another.line, problem: "expected one YAML document, saw a second")
            }
            return first
        }
    }
}

private final class YAMLParser {
    /// A configuration nests four deep. The limits also stop aliases that contain themselves or multiply.
    private static let maxDepth = 16
    /// It is enough for 1,000 apps of 64 actions, with all of their settings.
    private static let maxValues = 1_000_000
    /// For the text of all values, since an alias can repeat a long one.
    private static let maxTextSize = 64 << 20
    private static let tooDeep = "the file nests too deeply"

    private let input: UnsafeBufferPointer<UInt8>
    /// libyaml keeps the parser's address.
    private let parser = UnsafeMutablePointer<yaml_parser_t>.allocate(capacity: 1)
    private var values = 0
    private var textSize = 0

    init(_ input: UnsafeBufferPointer<UInt8>) {
        self.input = input
        let result = yaml_parser_initialize(parser)
        guard result == 1 else { fatalError("out of memory") }
        yaml_parser_set_input_string(parser, input.baseAddress, input.count)
    }

    deinit {
        yaml_parser_delete(parser)
        parser.deallocate()
    }

    /// Loading takes time in the square of the depth, so that is measured first. Any other fault is left for the loading.
    func checkDepth() throws(YAML.SyntaxError) {
        var depth = 0
        var event = yaml_event_t()
        while yaml_parser_parse(parser, &event) == 1 {
            defer { yaml_event_delete(&event) }
            switch event.type {
            case YAML_SEQUENCE_START_EVENT, YAML_MAPPING_START_EVENT: depth += 1
            case YAML_SEQUENCE_END_EVENT, YAML_MAPPING_END_EVENT: depth -= 1
            case YAML_STREAM_END_EVENT: return
            default: break
            }
            guard depth <= Self.maxDepth else {
                throw YAML.SyntaxError(line: event.start_mark.line + 1, problem: Self.tooDeep)
            }
        }
    }

    func nextDocument() throws(YAML.SyntaxError) -> YAML? {
        var document = yaml_document_t()
        guard yaml_parser_load(parser, &document) == 1 else { throw syntaxError }
        defer { yaml_document_delete(&document) }
        return document.nodes.start == document.nodes.top ? nil : try convert(1, in: &document, depth: 0)
    }

    private func convert(_ index: Int32, in document: inout yaml_document_t, depth: Int) throws(YAML.SyntaxError)
        -> YAML
    {
        let node = yaml_document_get_node(&document, index).pointee
        let line = node.start_mark.line + 1
        values += 1
        guard depth < Self.maxDepth else { throw YAML.SyntaxError(line: line, problem: Self.tooDeep) }
        guard values <= Self.maxValues, textSize <= Self.maxTextSize else {
            let limits = "\(grouped(Self.maxValues)) names and values, or \(Self.maxTextSize >> 20) MiB of them"
            throw YAML.SyntaxError(line: line, problem: "the file has more than \(limits), with its aliases expanded")
        }
        switch node.type {
        case YAML_SEQUENCE_NODE:
            let items = node.data.sequence.items
            var list: [YAML] = []
            for item in UnsafeBufferPointer(start: items.start, count: items.top - items.start) {
                list.append(try convert(item, in: &document, depth: depth + 1))
            }
            return YAML(line: line, value: .list(list))
        case YAML_MAPPING_NODE:
            let pairs = node.data.mapping.pairs
            var entries: [(key: YAML, value: YAML)] = []
            for pair in UnsafeBufferPointer(start: pairs.start, count: pairs.top - pairs.start) {
                let key = try convert(pair.key, in: &document, depth: depth + 1)
                entries.append((key, try convert(pair.value, in: &document, depth: depth + 1)))
            }
            return YAML(line: line, value: .mapping(entries))
        default:
            let scalar = node.data.scalar
            let text = String(decoding: UnsafeBufferPointer(start: scalar.value, count: scalar.length), as: UTF8.self)
            textSize += scalar.length
            guard !text.hasLongRunOfMarks else { throw YAML.SyntaxError(line: line, problem: String.longRunOfMarks) }
            let isNull = scalar.style == YAML_PLAIN_SCALAR_STYLE && ["", "~", "null", "Null", "NULL"].contains(text)
            return YAML(line: line, value: isNull ? .null : .scalar(text))
        }
    }

    private var syntaxError: YAML.SyntaxError {
        let state = parser.pointee
        let problem = state.problem.map { String(cString: $0) } ?? "it cannot be read"
        if state.error == YAML_READER_ERROR {
            let line = input.prefix(state.problem_offset).count { $0 == UInt8(ascii: "\n") } + 1
            return YAML.SyntaxError(line: line, problem: "not plain text (\(problem)): save the file as UTF-8")
        }
        let line = state.problem_mark.line + 1
        let context = state.context.map { " \(String(cString: $0)) from line \(state.context_mark.line + 1)" } ?? ""
        return YAML.SyntaxError(line: line, problem: "not valid YAML: \(problem)\(context)\(hint(forLine: line))")
    }

    /// The usual causes that libyaml's words do not give away.
    private func hint(forLine number: Int) -> String {
        let lines = input.split(separator: UInt8(ascii: "\n"), omittingEmptySubsequences: false).prefix(number)
        let isIndentedWithTabs = lines.last?.prefix(while: \.isBlank).contains(UInt8(ascii: "\t")) == true
        if isIndentedWithTabs { return "; indent with spaces, not tabs" }
        if lines.last?.starts(with: "```".utf8) == true { return "; remove the Markdown fence" }
        guard let index = lines.lastIndex(where: { $0.firstRange(of: "\u{A0}".utf8) != nil }) else { return "" }
        return "; line \(index + 1) has a no-break space"
    }
}
