import AttestGRPC
import AttestNetworking
import AttestServer
import AttestSupport
import AttestTools

/// The options of every command that calls a running server.
extension ServerAddress {
    static var accessOptions: [Option] {
        [
            Option("--token", "TOKEN", variable: "ATTESTD_TOKEN", help: "A caller's token, which ps can see here"),
            Option("--token-file", "FILE", variable: "ATTESTD_TOKEN_FILE", help: "A file that holds it"),
            Option("--tls", variable: "ATTESTD_TLS", help: "Use TLS, which the options below imply"),
            Option("--ca-file", "FILE", variable: "ATTESTD_CA_FILE", help: "Roots to trust instead of the system's"),
            Option(
                "--server-name", "NAME", variable: "ATTESTD_SERVER_NAME", help: "The name in the server's certificate"),
            Option("--certificate-file", "FILE", variable: "ATTESTD_CERTIFICATE_FILE", help: "A client certificate"),
            Option("--key-file", "FILE", variable: "ATTESTD_KEY_FILE", help: "Its key"),
        ]
    }

    init(_ endpoint: Endpoint, _ arguments: Arguments) throws(Misuse) {
        self.init(endpoint)
        let prefersFile = arguments.has("--token-file") || arguments["--token"] == nil
        token = (prefersFile ? try arguments.file("--token-file") { $0 } : arguments["--token"])?.trimmed
        guard token?.utf8.allSatisfy(\.isVisible) != false else {
            throw Misuse("a token has only visible ASCII characters")
        }
        let roots = try arguments.file("--ca-file", TLSCertificates.init)
        let chain = try arguments.file("--certificate-file", TLSCertificates.init)
        guard (chain == nil) == (arguments["--key-file"] == nil) else {
            throw Misuse("--certificate-file and --key-file go together")
        }
        let identity = try arguments.file("--key-file") { pem in
            try chain.map { try TLSIdentity(chain: $0, keyPEM: pem) }
        }
        certifiedName = arguments["--server-name"]
        guard try arguments.truth("--tls") == true || roots != nil || chain != nil || certifiedName != nil else {
            return
        }
        do {
            tls = try TLSContext(trusting: roots, identity: identity ?? nil, speaksHTTP2: true)
        } catch {
            throw Misuse(error.description)
        }
    }
}

extension ServerClient {
    static var options: [Option] {
        [
            Option("--app", "NAME", help: "The app, which a server with only one does not need"),
            Option("--json", help: "Print lines of JSON"),
            Option(
                "--address", "HOST:PORT", variable: "ATTESTD_ADDRESS",
                help: "The server (default: \(Configuration.usualListen))"),
        ] + ServerAddress.accessOptions
    }

    convenience init(_ arguments: Arguments) throws(Misuse) {
        self.init(address: try ServerAddress(arguments.endpoint("--address") ?? Configuration.usualListen, arguments))
    }

    static func withApp(_ arguments: Arguments) throws -> (ServerClient, app: String) {
        let client = try ServerClient(arguments)
        return (client, try client.app(named: arguments["--app"]))
    }
}
