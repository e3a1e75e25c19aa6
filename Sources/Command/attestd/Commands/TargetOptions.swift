import AttestGRPC
import AttestNetworking
import AttestTools

/// The options of the commands that drive a server with simulated devices.
extension Target {
    static var options: [Option] {
        [Option("--address", "HOST:PORT", help: "Use this server, and leave test keys in it, instead of starting one")]
            + addressOptions
    }

    static var addressOptions: [Option] {
        [
            Option(
                "--authority", "FILE",
                help: "A test authority that it trusts (default: \(DevelopmentFolder.usualAuthorityFile))"),
            Option("--app", "NAME", help: "Its app (default: \(DevelopmentFolder.app))"),
            Option("--app-id", "ID", help: "That app's App ID (default: \(DevelopmentFolder.appID))"),
        ] + ServerAddress.accessOptions
    }

    init(_ arguments: Arguments, options: DevelopmentFolder.Options = .init()) throws(Misuse) {
        guard let address = try arguments.endpoint("--address") else {
            if let stray = Self.addressOptions.first(where: { arguments.has($0.name) && $0.name != "--tls" }) {
                throw Misuse("\(stray.name) goes with --address")
            }
            var options = options
            options.usesTLS = arguments.has("--tls")
            self = .temporary(options)
            return
        }
        try self.init(at: address, arguments)
    }

    init(at address: Endpoint, _ arguments: Arguments) throws(Misuse) {
        self = .running(
            at: try ServerAddress(address, arguments),
            authorityFile: arguments["--authority"] ?? DevelopmentFolder.usualAuthorityFile,
            app: arguments["--app"] ?? DevelopmentFolder.app, appID: arguments["--app-id"] ?? DevelopmentFolder.appID)
    }
}
