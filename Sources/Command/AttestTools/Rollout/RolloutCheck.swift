import AttestAPI
package import AttestModel
import AttestNetworking
import AttestSupport

extension ServerClient {
    /// Prints whether enforcement can be raised, and throws if it cannot.
    package func checkReadiness(_ request: ReadinessRequest, asJSON: Bool) throws {
        let readiness = try call(RolloutRPC.getReadiness, request)
        Console.output.write(asJSON ? try readiness.json(of: request.app) : readiness.text)
        guard readiness.isReady else { throw ToolFailure("\(escaped(request.app)) is not ready for more enforcement") }
    }

    /// For a change that raises enforcement, of the app or of one action. A server that will not say gives no warning.
    func warningsAboutRaising(_ app: String, action: String?) -> [String] {
        let request = ReadinessRequest(app: app)
        guard let readiness = try? call(RolloutRPC.getReadiness, request), !readiness.isReady else { return [] }
        let row = readiness.actions.first { $0.name == action }
        if let row, row.requests >= request.minRequests, row.share < request.threshold { return [] }
        let cause = escaped(readiness.remarks.first ?? "")
        return ["enforcement was raised although the app is not ready. \(cause) attestd rollout check says more"]
    }
}

extension Readiness {
    fileprivate var text: String {
        let rows = actions.map { action in
            [
                action.name.isEmpty ? "(routes without an action)" : escaped(action.name),
                action.mainReason?.name ?? "-",
                grouped(Int(action.requests)), "\(fixed(100 * action.share, decimals: 2))%",
            ]
        }
        var sections = [isReady ? "Enforcement can be raised." : "Do not raise enforcement yet."]
        if !rows.isEmpty {
            sections.append(table([["ACTION", "MAIN REASON", "REQUESTS", "WOULD DENY"]] + rows, numericFrom: 2))
        }
        sections.append(remarks.map { "- \(escaped($0))" }.joined(separator: "\n"))
        return sections.joined(separator: "\n\n")
    }

    /// Programs read these names, so none may change.
    fileprivate func json(of app: String) throws -> String {
        struct ActionJSON: Encodable {
            let action: String
            let requests: UInt64
            let wouldDeny: UInt64
            let mainReason: String?
        }
        struct ReadinessJSON: Encodable {
            let app: String
            let ready: Bool
            let actions: [ActionJSON]
            let advice: [String]
        }
        let rows = actions.map {
            ActionJSON(action: $0.name, requests: $0.requests, wouldDeny: $0.wouldDeny, mainReason: $0.mainReason?.name)
        }
        return try jsonLine(ReadinessJSON(app: app, ready: isReady, actions: rows, advice: remarks))
    }
}
