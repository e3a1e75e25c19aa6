import AttestVerifier

extension Inspection {
    var text: String {
        let lines = steps.map { name, outcome in
            switch outcome {
            case .passed: "  passed       \(name)"
            case .notChecked(let need): "  not checked  \(name): give \(need.flags)"
            case .failed(let rejection):
                """
                  FAILED       \(name): \(rejection.reason.rawValue)\(rejection.checked == name ? "" : " (\(rejection.checked))")
                                 expected  \(rejection.expected)
                                 saw       \(rejection.seen)
                """
            }
        }
        let facts = contents.isEmpty ? nil : table(contents.map { [$0, $1] })
        let sections = [
            facts.map { "Contents of the \(kind?.rawValue ?? "")\n\($0)" }, "Steps\n" + lines.joined(separator: "\n"),
        ]
        return (sections.compactMap { $0 } + hints).joined(separator: "\n\n")
    }

    private var hints: [String] {
        let reasons = failures.map(\.reason)
        func fact(_ name: String) -> String? { contents.first { $0.name == name }?.value }
        let isOld = reasons.contains(.certificateExpired) || reasons.contains(.receiptStale)
        let isSimulated = failures.contains { $0.detail.contains("\"Test ") }
        return [
            mistake.map { "Likely cause: \($0.explanation)" },
            isOld ? fact("receipt_created_at").map { "To judge it as of when it was made, give --at \($0)" } : nil,
            isSimulated ? "For a simulated device, give --roots with its authority's roots.pem" : nil,
        ].compactMap { $0 }
    }
}

// Programs read these names, so none may change.
extension Inspection {
    private struct StepJSON: Encodable {
        let name: String
        var result = "passed"
        var reason: String?
        var expected: String?
        var seen: String?
        var needs: String?
    }

    private struct ReportJSON: Encodable {
        let kind: String?
        let failed: Bool
        let contents: [String: String]
        let steps: [StepJSON]
        let mistake: String?
    }

    var json: String {
        get throws {
            let steps = steps.map { name, outcome in
                switch outcome {
                case .passed: StepJSON(name: name)
                case .notChecked(let need): StepJSON(name: name, result: "not_checked", needs: need.flags)
                case .failed(let why):
                    StepJSON(
                        name: name, result: "failed", reason: why.reason.rawValue, expected: why.expected,
                        seen: why.seen)
                }
            }
            return try jsonLine(
                ReportJSON(
                    kind: kind?.rawValue, failed: !failures.isEmpty,
                    contents: Dictionary(uniqueKeysWithValues: contents.map { ($0, $1) }), steps: steps,
                    mistake: mistake?.rawValue))
        }
    }
}

extension Inspection.Need {
    fileprivate var flags: String {
        switch self {
        case .appID: "--app-id"
        case .environment: "--environment"
        case .keyID: "--key-id"
        case .challenge: "--challenge"
        case .clientData: "--challenge, --client-data or --client-data-hash"
        case .publicKey: "--public-key"
        case .debugSecret: "--debug-secret-file"
        }
    }
}

extension HashingMistake {
    fileprivate var explanation: String {
        let whatItDid =
            switch self {
            case .decodedFromBase64: "decoded the challenge from base64 before hashing it"
            case .decodedFromHex: "decoded the challenge from hex before hashing it"
            case .encodedAsBase64: "hashed the base64 of the data that was given here"
            case .hashedTwice: "hashed twice"
            case .notHashed: "passed the data as clientDataHash, not hashed at all"
            case .decodedAndNotHashed: "decoded the challenge and passed it as clientDataHash, not hashed at all"
            case .extraNewline: "hashed the data with a trailing newline"
            case .missingNewline: "hashed the data without the trailing newline that was given here"
            }
        return "the app \(whatItDid).\nclientDataHash must be one SHA-256 of exactly the bytes that the backend has."
    }
}
