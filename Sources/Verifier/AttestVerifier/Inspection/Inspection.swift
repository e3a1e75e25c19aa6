import AttestSupport

#if canImport(FoundationEssentials)
    package import FoundationEssentials
#else
    package import Foundation
#endif

/// An object's contents, and every step's outcome. Unlike the verifier, whose rules it runs, it goes on after a failure.
package struct Inspection {
    package enum Kind: String {
        case attestation
        case assertion
        case receipt
    }

    /// What a step can need to be told.
    package enum Need {
        case appID, environment, keyID, challenge, clientData, publicKey, debugSecret
    }

    package enum Outcome {
        case passed
        case failed(Rejection)
        case notChecked(Need)
    }

    /// What the object should match, as far as that is known.
    package struct Expectations {
        package var appID: String?
        package var environment: AppEnvironment?
        package var minOSVersion: OSVersion?
        package var debugSecret: DebugSecret?
        package var keyID: KeyID?
        package var publicKey: PublicKey?
        package var challenge: [UInt8]?
        package var clientData: [UInt8]?
        package var clientDataHash: [UInt8]?
        package var roots = TrustRoots.apple
        package var now = Date()

        package init() {}

        /// As the server has it: without client data, the challenge is what was signed.
        var signed: ClientData? {
            clientDataHash.map(ClientData.init(hash:))
                ?? (clientData ?? challenge).map { ClientData($0, containing: []) }
        }
    }

    /// Nil if the object is of no known kind.
    package private(set) var kind: Kind?
    /// By name, with whatever came from the object escaped.
    package private(set) var contents: [(name: String, value: String)] = []
    package private(set) var steps: [(name: String, outcome: Outcome)] = []
    /// The usual mistake that would explain a wrong nonce or signature.
    package internal(set) var mistake: HashingMistake?
    let expected: Expectations

    package init(of bytes: [UInt8], expecting expected: Expectations) {
        self.expected = expected
        kind = Self.kind(of: bytes)
        switch kind {
        case .attestation where bytes.offset(of: Array(DebugAttestation.format.utf8)) != nil:
            inspect(debugAttestation: bytes)
        case .attestation: inspect(attestation: bytes)
        case .assertion: inspect(assertion: bytes)
        case .receipt: inspect(receipt: bytes, within: nil)
        case nil:
            let rejection = Rejection(
                .malformed, of: "object", expected: "an attestation, an assertion or a receipt",
                seen: bytes.isEmpty ? "nothing" : quoted(bytes, limit: 24))
            steps = [("format", .failed(rejection))]
        }
    }

    /// It goes by the names of the fields, so that a damaged object still gets the complaint of its own parser.
    private static func kind(of bytes: [UInt8]) -> Kind? {
        func has(_ name: String) -> Bool { bytes.offset(of: Array(name.utf8)) != nil }
        if bytes.first == ASN1Tag.sequenceByte { return .receipt }
        if has("attStmt") { return .attestation }
        if has("authenticatorData") || has("signature") { return .assertion }
        return nil
    }

    /// They are in the verifier's order, so the first is the one that the verifier would give.
    package var failures: [Rejection] {
        steps.compactMap { if case .failed(let rejection) = $0.outcome { rejection } else { nil } }
    }

    mutating func show(_ name: String, _ value: String?) {
        if let value { contents.append((name, value)) }
    }

    mutating func show(_ name: String, text: ArraySlice<UInt8>?) {
        show(name, text.flatMap { $0.isEmpty ? nil : escaped(String(decoding: $0.prefix(256), as: UTF8.self)) })
    }

    /// Returns what the rule gave, if it passed.
    @discardableResult
    mutating func step<Value>(_ name: String, _ rule: () throws -> Value) -> Value? {
        do {
            let value = try rule()
            steps.append((name, .passed))
            return value
        } catch {
            guard let rejection = error as? Rejection else { preconditionFailure("rules throw nothing else") }
            steps.append((name, .failed(rejection)))
            return nil
        }
    }

    /// Returns whether it ran and failed.
    @discardableResult
    mutating func step<Given>(_ name: String, given: Given?, _ need: Need, _ rule: (Given) throws -> Void) -> Bool {
        guard let given else {
            steps.append((name, .notChecked(need)))
            return false
        }
        return step(name) { try rule(given) } == nil
    }
}
