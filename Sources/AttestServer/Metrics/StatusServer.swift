import AttestNetworking
import AttestSystem
import CAttestHTTP

/// Plain-text pages over HTTP, on libmicrohttpd's own thread.
final class StatusServer {
    typealias Page = @Sendable () -> (status: UInt32, body: String)

    let endpoint: Endpoint
    private let pages: [String: Page]
    private var daemon: OpaquePointer?

    init(at wanted: Endpoint, pages: [String: Page]) throws(SystemFailure) {
        let socket = try ListeningSocket(at: wanted)
        (endpoint, self.pages) = (socket.endpoint, pages)
        let handler: MHD_AccessHandlerCallback = { owner, connection, path, method, _, _, _, _ in
            guard let owner, let path, let method else { return attest_http_respond(connection, 400, "", 0) }
            let server = Unmanaged<StatusServer>.fromOpaque(owner).takeUnretainedValue()
            let (status, body) = server.answer(String(cString: method), String(cString: path))
            return attest_http_respond(connection, status, body, body.utf8.count)
        }
        daemon = attest_http_start(socket.descriptor, handler, Unmanaged.passUnretained(self).toOpaque())
        guard daemon != nil else { throw SystemFailure("cannot serve HTTP on \(endpoint)") }
    }

    /// Returns once no page is being made.
    func stop() {
        daemon.take().map(MHD_stop_daemon)
    }

    private func answer(_ method: String, _ path: String) -> (status: UInt32, body: String) {
        guard method == "GET" || method == "HEAD" else { return (405, "only GET is served\n") }
        return pages[path]?() ?? (404, "try \(pages.keys.sorted().joined(separator: ", "))\n")
    }
}
