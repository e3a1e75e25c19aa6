import AttestNetworking
import AttestSupport
import AttestTools
import AttestVerifier
import FoundationEssentials

extension Command {
    static var inspect: Command {
        let options =
            [
                Option("--app-id", "ID", help: "Such as ABCDE12345.com.example.shop"),
                Option("--environment", "NAME", help: "production or development"),
                Option("--key-id", "ID", help: "As base64 or hex"),
            ] + Arguments.signedDataOptions + [
                Option("--client-data-hash", "HASH", help: "What the app gave to Apple's API, as base64 or hex"),
                Option("--public-key", "KEY", help: "For an assertion: PEM, base64 or hex, or a file with one of them"),
                Option("--min-os-version", "VERSION", help: "The oldest system that may attest, such as 17.0"),
                Option("--debug-secret-file", "FILE", help: "For a debug device's attestation: its secret"),
                Option("--roots", "FILE", help: "A test authority's roots, in place of Apple's"),
                Option("--at", "TIME", help: "Judge dates at this RFC 3339 instant (default: now)"),
                Option("--json", help: "Print a line of JSON"),
            ]
        return Command(
            name: "inspect",
            summary: "Show an attestation, an assertion or a receipt, and which of Apple's steps it passes",
            details: """
                FILE holds its bytes, base64 or hex. Without FILE, or with -, it is read from standard input.
                The exit status is 0 if no step failed, and 1 if one did.
                """, options: options, operand: "FILE",
            body: .action { arguments in
                let expected = try Inspection.Expectations(arguments)
                try AttestTools.inspect(
                    content(of: arguments.operand), expecting: expected, asJSON: arguments.has("--json"))
            })
    }

    private static func content(of path: String?) throws(Misuse) -> [UInt8] {
        guard path != nil || !Console.isInputTerminal else { throw Misuse("give a FILE, or - for standard input") }
        do {
            guard let path, path != "-" else { return try OpenFile.standardInput.readToEnd(atMost: 1 << 20) }
            return try Files.read(path)
        } catch {
            throw Misuse(error.description)
        }
    }
}

extension Inspection.Expectations {
    fileprivate init(_ arguments: Arguments) throws(Misuse) {
        self.init()
        appID = arguments["--app-id"]?.trimmed
        environment = try arguments.choice("--environment", of: AppEnvironment.allCases, named: \.rawValue)
        keyID = try arguments.value("--key-id", "32 bytes as base64 or hex", KeyID.init(hexOrBase64:))
        minOSVersion = try arguments.value("--min-os-version", "a version such as 17.0") { OSVersion($0.trimmed) }
        debugSecret = try arguments.file("--debug-secret-file") { DebugSecret(name: "", text: $0.trimmed) }
        challenge = arguments.challenge
        clientData = try arguments.clientData()
        clientDataHash = try arguments.value("--client-data-hash", "base64 or hex") {
            bytes(fromHexOrBase64: Array($0.utf8))
        }
        guard clientDataHash == nil || clientData ?? challenge == nil else {
            throw Misuse("--client-data-hash takes the place of --challenge and --client-data")
        }
        publicKey = try arguments.value("--public-key", "a P-256 key, or a file with one") { text in
            PublicKey(text: text) ?? (try? Files.readText(text)).flatMap(PublicKey.init(text:))
        }
        roots = try arguments.file("--roots", TrustRoots.init(pem:)) ?? roots
        now = try arguments.instant("--at") ?? now
    }
}
