import AttestCrypto
import AttestSupport

/// An app's HTTP request, as any front hands it to `Check`.
package struct CheckRequest: Equatable, Sendable {
    /// Which requests a front can deal with. Any other gets 404.
    package enum Expectation: Sendable {
        case anyRequest
        /// The front's answers never reach the app, so it cannot take the app's own calls.
        case requestForBackend
        /// The front has no backend behind it.
        case deviceCall
    }

    package var app: String
    /// The subject that the caller gives. Without one, the installation serves.
    package var subject: Subject?
    package var action: String
    package var http: AppRequest
    package var headers: AppHeaders
    package var expected = Expectation.anyRequest
    /// True if the front had no room for the whole request. It then has only enough to choose a policy.
    package var wasShed = false
    /// True if it was shed, and only the start of its path is known. The rest could hide a dot segment.
    package var isPathCut = false
    /// What it costs each of the action's quotas. 0 is the action's own cost.
    package var cost: UInt64 = 0

    package init(app: String, subject: Subject?, action: String, http: AppRequest, headers: AppHeaders) {
        self.app = app
        self.subject = subject
        self.action = action
        self.http = http
        self.headers = headers
    }
}

/// The parts of an HTTP request that an assertion covers.
package struct AppRequest: Equatable, Sendable {
    package enum Body: Equatable, Sendable {
        case whole([UInt8])
        case sha256([UInt8])
        /// The gateway did not show all of it.
        case unseen
    }

    /// In capitals.
    package let method: [UInt8]
    /// With its query, exactly as the app sent it.
    package let path: [UInt8]
    package var body: Body

    package init(method: [UInt8], path: [UInt8], body: Body) {
        self.method = method.contains(where: \.isLowercaseLetter) ? method.map(\.uppercased) : method
        self.path = path
        self.body = body
    }

    /// A GET or a HEAD has no body that means anything, so its assertion holds without one.
    package var canBeVerified: Bool {
        body != .unseen || method[...].equals("GET") || method[...].equals("HEAD")
    }

    /// The `attestd-v1` text, which shipped apps sign for good. It hashes the body, so call it on a worker.
    package func signedText(challenge: [UInt8]) -> [UInt8] {
        var text: [UInt8] = []
        let roomForTheFixedParts = 96
        text.reserveCapacity(challenge.count + method.count + path.count + roomForTheFixedParts)
        text += "attestd-v1\n".utf8
        text.append(line: challenge)
        text.append(line: method)
        text.append(line: path)
        switch body {
        case .whole(let bytes): text.append(hexOf: sha256(bytes))
        case .sha256(let digest): text.append(hexOf: digest)
        case .unseen: text.append(hexOf: sha256([]))
        }
        return text
    }
}

/// The headers of a request that may hold a proof, unchecked. One that is empty counts as absent.
package struct AppHeaders: Equatable, Sendable {
    private struct Other: Equatable {
        let name: [UInt8]
        let value: [UInt8]
    }

    package var installation: [UInt8] = []
    package var assertion: [UInt8] = []
    package var keyID: [UInt8] = []
    package var challenge: [UInt8] = []
    package var token: [UInt8] = []
    package var unsupported: [UInt8] = []
    package var client: [UInt8] = []

    /// Those that a provider may name, in lower case. A front may leave out the ones that no provider does.
    private var others: [Other] = []

    package init() {}

    package mutating func addOther(name: consuming [UInt8], value: [UInt8]) {
        guard !value.isEmpty else { return }
        for index in name.indices { name[index] = name[index].lowercased }
        others.append(Other(name: name, value: value))
    }

    /// `name` is in lower case.
    package func other(named name: String) -> [UInt8]? {
        let wanted = Array(name.utf8)
        return others.last { $0.name == wanted }?.value
    }

    /// Keeps the value if the name, in any case, is one of ours. Returns whether it is.
    @discardableResult
    package mutating func add(name: UnsafeRawBufferPointer, value: UnsafeRawBufferPointer) -> Bool {
        if name.equalsIgnoringCase("app-attest-token") {
            token = Array(value)
        } else if name.equalsIgnoringCase("app-attest-installation") {
            installation = Array(value)
        } else if name.equalsIgnoringCase("app-attest-assertion") {
            assertion = Array(value)
        } else if name.equalsIgnoringCase("app-attest-key-id") {
            keyID = Array(value)
        } else if name.equalsIgnoringCase("app-attest-challenge") {
            challenge = Array(value)
        } else if name.equalsIgnoringCase("app-attest-client") {
            client = Array(value)
        } else if name.equalsIgnoringCase("app-attest-unsupported") {
            unsupported = Array(value)
        } else {
            return false
        }
        return true
    }

    /// The headers that are present, as an app sends them.
    package var fields: [(name: String, value: [UInt8])] {
        let all = [
            ("App-Attest-Installation", installation), ("App-Attest-Assertion", assertion),
            ("App-Attest-Key-Id", keyID), ("App-Attest-Challenge", challenge), ("App-Attest-Token", token),
            ("App-Attest-Unsupported", unsupported), ("App-Attest-Client", client),
        ]
        let named = others.map { (String(decoding: $0.name, as: UTF8.self), $0.value) }
        return all.filter { _, value in !value.isEmpty } + named
    }

    package var claimsUnsupported: Bool {
        unsupported[...].equals("1")
    }

    package var installationSubject: Subject? {
        Subject(installation: installation)
    }
}

extension [UInt8] {
    fileprivate mutating func append(line: [UInt8]) {
        self += line
        append(.lineFeed)
    }
}
