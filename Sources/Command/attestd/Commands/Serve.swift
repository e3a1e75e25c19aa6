import AttestNetworking
import AttestServer
import AttestTools
import FoundationEssentials

extension Command {
    static var serve: Command {
        Command(
            name: "serve", summary: "Run the server",
            details: """
                Give --config or --dev. SIGTERM or Ctrl-C lets the calls in flight finish, then exits with 0.
                SIGHUP reloads the certificates, callers, token keys, apps and emergency_shadow.
                """,
            options: [
                Option("--config", "FILE", help: "The configuration"),
                Option("--dev", help: "Need no file: trust a test authority, kept in ./\(DevelopmentFolder.usualPath)"),
                Option(
                    "--listen", "HOST:PORT",
                    help: "With --dev, another address than 127.0.0.1:50051; the others then take free ports"),
                Option(
                    "--verify-at", "TIME", help: "Judge certificates and receipts at this RFC 3339 instant, for replays"
                ),
            ], body: .action(runServer))
    }
}

private func runServer(_ arguments: Arguments) throws {
    guard arguments.has("--config") != arguments.has("--dev") else {
        throw Misuse("give either --config FILE or --dev")
    }
    let verifyAt = try arguments.instant("--verify-at")
    ControlSignals.hold()
    let development = try developmentFolder(arguments)
    defer { withExtendedLifetime(development) {} }
    let file = development?.configurationFile ?? arguments["--config"] ?? ""
    let files = ConfigurationFiles()
    let configuration = try Configuration(file: file, files: files)
    if verifyAt != nil {
        let addresses = [
            ("listen", configuration.listen), ("http_listen", configuration.httpListen),
            ("api_listen", configuration.apiListen),
        ]
        for (setting, address) in addresses {
            guard let address, !address.isLoopback else { continue }
            throw Misuse("--verify-at accepts expired proofs, so it serves loopback only, and \(setting) is \(address)")
        }
    }

    let log = Log.standardError
    // The wait is bounded, so that a reader who has stalled cannot keep the process from ending.
    defer { log.writer?.flush(within: .seconds(2)) }
    let server = try Server(configuration, verifyAt: verifyAt, log: log)
    if let development {
        let program = CommandLine.arguments[0]
        Console.output.write(
            development.welcome(
                to: server.endpoint, http: server.httpEndpoint, api: server.apiEndpoint, program: program))
    }
    server.reloadUntilTerminated(from: file, loaded: files)
    log.info("draining")
    do {
        try server.stop()
    } catch {
        log.error("stopped, and lost data", ["cause": error.description])
        throw ReportedFailure()
    }
    log.info("stopped")
}

private func developmentFolder(_ arguments: Arguments) throws -> DevelopmentFolder? {
    let listen = try arguments.endpoint("--listen")
    guard arguments.has("--dev") else {
        guard listen == nil else { throw Misuse("--listen goes with --dev; otherwise set listen in the configuration") }
        return nil
    }
    guard listen?.isLoopback != false else { throw Misuse("--dev trusts a test authority, so it serves loopback only") }
    var options = DevelopmentFolder.Options()
    options.metricsPort = listen == nil ? Configuration.usualMetricsPort : 0
    options.httpPort = listen == nil ? Configuration.usualHTTPPort : 0
    options.apiPort = listen == nil ? Configuration.usualAPIPort : 0
    options.standsInForApple = true
    options.allowsParallelAssertions = true
    return try DevelopmentFolder(
        at: DevelopmentFolder.usualPath, listen: listen ?? Configuration.usualListen, options: options)
}
