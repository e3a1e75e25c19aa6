package import AttestHTTP
import AttestNetworking
package import AttestService
import AttestSimulator
import AttestSupport
import AttestVerifier
import FoundationEssentials

/// The simulator's stand-in for Apple on a real socket, with a record of its requests and replies that a test can force.
package final class LoopbackApple {
    private final class Script: Sendable {
        let state = Locked<(requests: [HTTPRequest], forced: [HTTPReply])>(([], []))
    }

    package let settings: AppleSettings
    private let script = Script()
    private let server: SimpleHTTPServer

    package init(refreshesPerSecond: UInt32 = 0) throws {
        let standIn = AppleStandIn(authority: testAuthority, teamID: "ABCDE12345")
        server = try SimpleHTTPServer(at: .tcp(host: "127.0.0.1", port: 0)) { [script] request in
            script.state.withLock { state in
                state.requests.append(request)
                return state.forced.isEmpty ? standIn.answer(request) : state.forced.removeFirst()
            }
        }
        var settings = AppleSettings(
            credentials: try AppleCredentials(teamID: standIn.teamID, keyID: standIn.keyID, pem: standIn.keyFileText),
            environment: .development)
        guard let origin = HTTPOrigin("http://\(server.endpoint)") else { preconditionFailure("it is on loopback") }
        settings.riskOrigin = origin
        settings.deviceCheckOrigin = origin
        settings.refreshesPerSecond = refreshesPerSecond
        self.settings = settings
    }

    package var requests: [HTTPRequest] {
        script.state.withLock { $0.requests }
    }

    /// These answer the next requests, in turn.
    package func force(_ replies: [HTTPReply]) {
        script.state.withLock { $0.forced = replies }
    }

    package func stop() {
        server.stop()
    }
}
