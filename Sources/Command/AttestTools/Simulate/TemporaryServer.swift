import AttestGRPC
import AttestNetworking
import AttestSimulator
import AttestSupport
import Dispatch
import FoundationEssentials
import Glibc

/// An attestd in a process of its own, on loopback, with a private Redis in a folder that goes when it stops.
final class TemporaryServer: Sendable {
    /// What a server's log has said by the time it listens.
    private struct Listening {
        let grpc: Endpoint
        let http: Endpoint
        let serverPID: Int32
        let redisPID: Int32
        let signaturePath: String?
    }

    let address: ServerAddress
    let httpAddress: ServerAddress
    let authority: TestAuthority
    let serverPID: Int32
    let redisPID: Int32
    /// "vector" or "openssl".
    let signaturePath: String?

    private let folder: String
    private let process: ChildProcess

    /// Call before any other thread starts, so that Ctrl-C can clean up.
    init(_ options: DevelopmentFolder.Options) throws {
        ControlSignals.hold()
        let folder = try Files.makeTemporaryFolder()
        self.folder = folder
        var started: ChildProcess?
        do {
            let development = try DevelopmentFolder(
                at: folder, listen: .tcp(host: "127.0.0.1", port: 0), options: options)
            let program = try FileManager.default.destinationOfSymbolicLink(atPath: "/proc/self/exe")
            let log = try OpenFile("\(folder)/log", flags: O_WRONLY | O_CREAT | O_APPEND)
            let child = try ChildProcess([program, "serve", "--config", "attestd.yaml"], in: folder, output: log)
            started = child
            let listening = try Self.waitUntilListening(child, log: "\(folder)/log")
            var address = ServerAddress(listening.grpc)
            var httpAddress = ServerAddress(listening.http)
            if options.usesTLS {
                let roots = try TLSCertificates(pem: development.authority.rootsPEM)
                address.tls = try TLSContext(trusting: roots, identity: nil, speaksHTTP2: true)
                httpAddress.tls = try TLSContext(trusting: roots, identity: nil, speaksHTTP2: false)
            }
            self.address = address
            self.httpAddress = httpAddress
            serverPID = listening.serverPID
            redisPID = listening.redisPID
            signaturePath = listening.signaturePath
            process = child
            authority = development.authority
        } catch {
            started?.stop()
            Files.remove(folder)
            throw error
        }
        DispatchQueue(label: "attestd.signals").async { [self] in
            let signal = ControlSignals.wait()
            stop()
            exit(128 + signal)
        }
    }

    var redis: Endpoint {
        .unix(path: "\(folder)/data/redis.sock")
    }

    func stop() {
        process.stop()
        Files.remove(folder)
    }

    private static func waitUntilListening(_ child: ChildProcess, log: String) throws -> Listening {
        var text = ""
        var fields: [String: String] = [:]
        _ = try waitUntil(within: .seconds(30)) {
            let hasEnded = child.ending != nil
            text = try Files.readText(log)
            for line in text.split(separator: "\n") {
                let entry = try? JSONDecoder().decode([String: String].self, from: Data(line.utf8))
                fields.merge(entry ?? [:]) { $1 }
            }
            return hasEnded || fields["address"] != nil
        }
        guard let address = fields["address"].flatMap({ Endpoint(hostAndPort: $0) }), let pid = child.pid,
            let http = fields["http"].flatMap({ Endpoint(hostAndPort: $0) }),
            let redisPID = fields["pid"].flatMap({ Int32($0) })
        else {
            throw ToolFailure("the server did not start: \(escaped(String(text.split(separator: "\n").last ?? "")))")
        }
        return Listening(
            grpc: address, http: http, serverPID: pid, redisPID: redisPID, signaturePath: fields["signatures"])
    }
}
