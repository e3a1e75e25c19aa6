import AttestCrypto
import AttestNetworking

/// Fails the run on an input that takes far more time than an honest one of its kind.
struct TimeLimit {
    private static let timesHonest = 10
    /// Work that is linear in an input's size is allowed. This is generous, since the sanitizers slow every step.
    private static let forEachByte = Duration.microseconds(4)
    /// For what a first use sets up.
    private static let allowance = Duration.milliseconds(2)

    // Set once, before the fuzzer starts, whose callback can capture nothing.
    nonisolated(unsafe) static var current: TimeLimit?

    private let parser: Parser
    private let honest: Duration

    init(for parser: Parser) {
        self.parser = parser
        honest = Seeds.shared.inputs(for: parser).map { Self.shortestTime(of: parser, with: $0) }.max() ?? .zero
    }

    func exercise(with input: [UInt8]) {
        let limit = honest * Self.timesHonest + Self.forEachByte * input.count + Self.allowance
        guard Self.time(of: parser, with: input) > limit else { return }
        // One slow run may be the machine's doing.
        let time = Self.shortestTime(of: parser, with: input)
        precondition(time <= limit, "\(input.count) bytes took \(time), and an honest input takes \(honest)")
    }

    private static func shortestTime(of parser: Parser, with input: [UInt8]) -> Duration {
        (0..<3).map { _ in time(of: parser, with: input) }.min() ?? .zero
    }

    private static func time(of parser: Parser, with input: [UInt8]) -> Duration {
        let start = Moment.threadCPUTime
        parser.exercise(with: input)
        return Moment.threadCPUTime - start
    }
}

extension Parser {
    /// Inputs with a long run of combining marks in falling order, which Swift sorts one swap at a time when it hashes
    /// or compares a `String`.
    var slowSeeds: [[UInt8]] {
        func marks(size: Int) -> String {
            "a" + ["\u{344}", "\u{316}", "\u{327}", "\u{334}"].map { String(repeating: $0, count: size / 8) }.joined()
        }
        let long = marks(size: 32_000)
        let texts =
            switch self {
            case .enrolment: [#"{"\#(long)":0}"#, #"{"key_id":"\#(long)","attestation":"","challenge":""}"#]
            case .keySet: [#"{"keys":[{"\#(long)":0,"kid":"\#(long)"}]}"#]
            case .token, .issuerToken:
                [token(withHeader: #"{"\#(marks(size: 2900))":0}"#), token(withHeader: #"{"\#(marks(size: 180))":0}"#)]
            case .http: ["GET /\(long) HTTP/1.1\r\n\r\n"]
            case .keyFile:
                [
                    #"{"\#(long)":0}"#, #"{"format":"\#(long)"}"#, "subject,public_key,\(long)\na,b,c",
                    "subject,public_key\n+\(long),a", "subject,public_key\na,\(long)",
                ]
            case .json: [#"{"\#(long)":0}"#, #"{"headers":{"\#(long)":""},"updateMask":"\#(long)"}"#]
            case .yaml: ["? \(long)\n: 1", "listen: [\(long)"]
            default: [String]()
            }
        return texts.map { Array($0.utf8) }
    }

    private func token(withHeader json: String) -> String {
        var text: [UInt8] = []
        Base64.appendForURL(Array(json.utf8), to: &text)
        return String(decoding: text, as: UTF8.self) + ".e30." + String(repeating: "A", count: 86)
    }
}
