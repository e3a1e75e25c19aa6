package import AttestHTTP
package import AttestNetworking
import AttestSupport
import FoundationEssentials

/// Apple gave no usable answer. None of these is the device's fault.
package enum AppleFailure: Error, Equatable, CustomStringConvertible {
    /// Apple refuses the credentials, the clock or the request, so trying again will not help.
    case refused(String)
    case unavailable(String)

    package var description: String {
        switch self {
        case .refused(let text), .unavailable(let text): text
        }
    }

    init(_ reply: HTTPReply) {
        let seen = "status \(reply.status)\(reply.body.isEmpty ? "" : ", \(quoted(reply.body, limit: 100))")"
        self =
            switch reply.status {
            case 401, 403: .refused("Apple refuses the credentials (\(seen)); check team_id, key_id and the key")
            case 429: .unavailable("Apple is throttling (\(seen))")
            case 500...: .unavailable("Apple is failing (\(seen))")
            default: .unavailable("Apple's reply is not understood (\(seen))")
            }
    }
}

/// One app's calls to Apple, from one loop.
package struct AppleClient {
    private static let timeout = Duration.seconds(5)

    package let settings: AppleSettings
    private let http: HTTPClient
    private let loop: EventLoop

    package init(_ settings: AppleSettings, over http: HTTPClient, on loop: EventLoop) {
        self.settings = settings
        self.http = http
        self.loop = loop
    }

    /// While a caller waits, throttling and faults of the server or the network get up to three attempts.
    /// Without one there is a single attempt, since background work has a pace to keep.
    func post(
        to origin: HTTPOrigin, _ path: String, scheme: String, type: String, for call: CallLifetime?,
        body: () -> [UInt8]
    ) async throws(AppleFailure) -> HTTPReply {
        var pauses: ArraySlice<Duration> = call == nil ? [] : [.milliseconds(100), .milliseconds(300)]
        while true {
            let headers = [
                "Authorization: \(scheme)\(settings.credentials.token(at: Date()))", "Content-Type: \(type)",
            ]
            let failure: AppleFailure
            do {
                let reply = try await http.send(
                    OutgoingRequest(to: origin, path: path, headers: headers, body: body(), timeout: Self.timeout))
                guard reply.status == 429 || reply.status >= 500 else { return reply }
                failure = AppleFailure(reply)
            } catch {
                failure = .unavailable("no answer from \(origin): \(error)")
                guard error.isTransient else { throw failure }
            }
            guard let pause = pauses.popFirst() else { throw failure }
            await loop.sleep(for: pause * Double.random(in: 0.5...1.5))
            if call?.isOver == true { throw failure }
        }
    }
}
