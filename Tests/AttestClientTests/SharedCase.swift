import Foundation

/// A case of Clients/cases.json, which the JavaScript client must pass too.
struct SharedCase: Decodable, Sendable, CustomStringConvertible {
    /// Each step has one of the groups of fields below. Requests are named by the last segment of their path.
    struct Step: Decodable {
        /// A method and a target, sent so many times at once. `result` is their `App-Attest-Result`, or `error`.
        let send: String?
        let proof: String?
        let bytes: Int?
        let times: Int?
        let safeToRepeat: Bool?
        let result: String?
        /// Whether the denial that the app gets has `Retry-After`.
        let isTemporary: Bool?
        /// The next steps do not wait for it, until one that has `join`.
        let background: Bool?
        let join: Bool?

        /// It replaces all rules. A request without a rule is delivered.
        let network: [String: Rule]?
        let phone: Mishap?
        /// Seconds on the client's clock.
        let pass: TimeInterval?
        let relaunch: Launch?

        /// How often the client has sent each request so far.
        let sent: [String: Int]?
        let attested: Attestations?
        /// The latest events.
        let events: [String]?
        /// The latest such request has these headers of App Attest and of the app's own, and no others.
        let headersOf: String?
        let are: [String]?
        /// The latest such request names the installation that the app is told.
        let installationOf: String?
        /// The latest such request went with this path and query.
        let targetOf: String?
        let `is`: String?
    }

    struct Rule: Decodable {
        enum Fate: String, Decodable {
            /// It is delivered once the rule is gone.
            case hold
            /// It is delivered, and the answer is lost.
            case lose
            /// A proxy delivers it twice, and passes on the second answer.
            case copy
            /// It gets the rule's answer.
            case answer
            /// It gets the rule's answer, unless it goes past the cache.
            case cached
        }

        let fate: Fate
        let status: Int?
        /// ORIGIN in a value stands for the API's.
        let headers: [String: String]?
    }

    enum Mishap: String, Decodable {
        case meetsAppleDown, failsAttestation, losesKeys, killsKey, locks, unlocks, isUnsupported
    }

    struct Launch: Decodable {
        let timeout: TimeInterval?
    }

    struct Attestations: Decodable, Equatable {
        let calls: Int
        let keys: Int
    }

    let name: String
    let counterWindow: Int?
    let steps: [Step]

    var description: String { name }

    static func all() throws -> [SharedCase] {
        let file = URL(string: "../../Clients/cases.json", relativeTo: URL(fileURLWithPath: #filePath))!
        return try JSONDecoder().decode([SharedCase].self, from: Data(contentsOf: file))
    }
}
