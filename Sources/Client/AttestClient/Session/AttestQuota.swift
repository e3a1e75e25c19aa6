public import Foundation

#if canImport(FoundationNetworking)
    public import FoundationNetworking
#endif

/// What the user has left of one allowance.
public struct AttestQuota: Equatable, Sendable, Decodable {
    private enum CodingKeys: String, CodingKey {
        case name, limit, remaining
        case resetsIn = "resets_in"
    }

    /// The quota's name in the server's configuration.
    public let name: String
    /// It is that of the user's tier, if there is one.
    public let limit: Int64
    /// It is never below 0.
    public let remaining: Int64
    /// The seconds until the count starts again, or nil if it never does.
    public let resetsIn: TimeInterval?

    /// The quotas that a response reports, which are those of its request's action.
    public static func all(in response: URLResponse) -> [AttestQuota] {
        let http = response as? HTTPURLResponse
        let policies = items(in: http?.value(forHTTPHeaderField: "RateLimit-Policy"))
        return items(in: http?.value(forHTTPHeaderField: "RateLimit")).compactMap { name, numbers in
            guard let limit = policies.first(where: { $0.name == name })?.numbers["q"], let remaining = numbers["r"]
            else { return nil }
            return AttestQuota(name: name, limit: limit, remaining: remaining, resetsIn: numbers["t"].map(Double.init))
        }
    }

    /// Reads a list of items such as `"daily";r=17;t=5400`.
    private static func items(in header: String?) -> [(name: String, numbers: [String: Int64])] {
        (header ?? "").components(separatedBy: ",").map { item in
            let parts = item.components(separatedBy: ";").map { $0.trimmingCharacters(in: [" ", "\""]) }
            var numbers: [String: Int64] = [:]
            for pair in parts.dropFirst().map({ $0.components(separatedBy: "=") }) where pair.count == 2 {
                numbers[pair[0]] = Int64(pair[1])
            }
            return (parts[0], numbers)
        }
    }
}

extension AttestedSession {
    /// Asks for all of the user's quotas, and spends nothing. It throws if the server does not give them.
    public func quotas() async throws -> [AttestQuota] {
        let (data, response) = try await data(for: prover.calls.request("quotas"), isSafeToRepeat: true)
        guard (response as? HTTPURLResponse)?.statusCode == 200 else { throw URLError(.badServerResponse) }
        return try JSONDecoder().decode(QuotaList.self, from: data).quotas
    }
}

private struct QuotaList: Decodable {
    let quotas: [AttestQuota]
}
