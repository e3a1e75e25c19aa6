import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// Sends one request, and follows no redirect.
protocol Transport: Sendable {
    func send(_ request: URLRequest) async throws -> (Data, HTTPURLResponse)
}

final class URLSessionTransport: Transport {
    /// `URLSession` would carry a proof to wherever a redirect leads, so the session follows redirects itself.
    private final class RedirectStopper: NSObject, URLSessionTaskDelegate {
        func urlSession(
            _ session: URLSession, task: URLSessionTask, willPerformHTTPRedirection response: HTTPURLResponse,
            newRequest request: URLRequest, completionHandler: @escaping @Sendable (URLRequest?) -> Void
        ) {
            completionHandler(nil)
        }
    }

    private let session: URLSession

    init(configuration: URLSessionConfiguration) {
        session = URLSession(configuration: configuration, delegate: RedirectStopper(), delegateQueue: nil)
    }

    deinit {
        session.finishTasksAndInvalidate()
    }

    func send(_ request: URLRequest) async throws -> (Data, HTTPURLResponse) {
        let (data, response) = try await session.data(for: request)
        guard let response = response as? HTTPURLResponse else { throw URLError(.badServerResponse) }
        return (data, response)
    }
}

extension URL {
    /// The scheme, the host and the port, in one spelling. A WebSocket begins as an HTTP request, and has that one's origin.
    var origin: String {
        let spelled = scheme?.lowercased() ?? ""
        let scheme = ["ws": "http", "wss": "https"][spelled] ?? spelled
        return "\(scheme)://\(host?.lowercased() ?? ""):\(port ?? (scheme == "http" ? 80 : 443))"
    }
}

extension URLRequest {
    var method: String {
        httpMethod?.uppercased() ?? "GET"
    }

    /// The path and the query, as they go on the wire.
    var target: String {
        let parts = url.flatMap { URLComponents(url: $0, resolvingAgainstBaseURL: true) }
        let path = parts?.percentEncodedPath ?? ""
        return (path.isEmpty ? "/" : path) + (parts?.percentEncodedQuery.map { "?\($0)" } ?? "")
    }

    /// Traefik turns a semicolon in a query into an ampersand, after which the signature would not hold.
    var withSemicolonsEncoded: URLRequest {
        guard var parts = url.flatMap({ URLComponents(url: $0, resolvingAgainstBaseURL: true) }),
            let query = parts.percentEncodedQuery, query.contains(";")
        else { return self }
        parts.percentEncodedQuery = query.replacingOccurrences(of: ";", with: "%3B")
        var request = self
        request.url = parts.url
        return request
    }

    /// The request's own headers stay as they are.
    func adding(_ headers: [String: String]) -> URLRequest {
        var request = self
        for (name, value) in headers where request.value(forHTTPHeaderField: name) == nil {
            request.setValue(value, forHTTPHeaderField: name)
        }
        return request
    }

    /// The request that a redirect asks for, or nil if the response is to go to the app.
    func redirected(by response: HTTPURLResponse) -> URLRequest? {
        let status = response.statusCode
        guard [301, 302, 303, 307, 308].contains(status), let location = response.value(forHTTPHeaderField: "Location"),
            let destination = URL(string: location, relativeTo: url)?.absoluteURL,
            ["http", "https"].contains(destination.scheme?.lowercased())
        else { return nil }
        var next = self
        next.url = destination
        if (status == 303 && method != "HEAD") || (status < 303 && method == "POST") {
            next.httpMethod = "GET"
            next.httpBodyStream = nil
            next.httpBody = nil
            for name in ["Content-Type", "Content-Length"] { next.setValue(nil, forHTTPHeaderField: name) }
        }
        if destination.origin != url?.origin {
            for name in ["Authorization", "Cookie"] { next.setValue(nil, forHTTPHeaderField: name) }
        }
        // A stream has been used up.
        return next.httpBodyStream == nil ? next : nil
    }
}

extension HTTPURLResponse {
    /// Nil if it has that header already.
    func withRetryAfter(_ seconds: TimeInterval) -> HTTPURLResponse? {
        guard let url, value(forHTTPHeaderField: "Retry-After") == nil else { return nil }
        var headers = ["Retry-After": "\(Int(seconds))"]
        for (name, value) in allHeaderFields { headers["\(name)"] = "\(value)" }
        return HTTPURLResponse(url: url, statusCode: statusCode, httpVersion: nil, headerFields: headers)
    }
}
