import AttestNetworking
import AttestServer
import AttestTools

/// The options of the commands that ask a running server.
extension ServerClient {
    static var options: [Option] {
        [
            Option("--app", "NAME", help: "The app, which a server with only one does not need"),
            Option("--address", "HOST:PORT", help: "The server (default: \(Configuration.usualListen))"),
            Option("--json", help: "Print lines of JSON"),
        ]
    }

    convenience init(_ arguments: Arguments) throws(Misuse) {
        self.init(address: try arguments.endpoint("--address") ?? Configuration.usualListen)
    }

    static func withApp(_ arguments: Arguments) throws -> (ServerClient, app: String) {
        let client = try ServerClient(arguments)
        return (client, try client.app(named: arguments["--app"]))
    }
}
