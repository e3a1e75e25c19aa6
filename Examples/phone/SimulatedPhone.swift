package import AttestClient
package import AttestSimulator
package import AttestSupport
import AttestVerifier
package import FoundationEssentials

/// A phone for `AttestClient`: its App Attest service, and its keychain.
package final class SimulatedPhone: AttestDevice, AttestStorage {
    package struct State {
        package var isSupported = true
        package var isLocked = false
        /// False for a broken device, on which every key is invalid as soon as it has been attested.
        package var keepsKeys = true
        /// The next calls to `attestKey` fail with these, in turn.
        package var attestationErrors: [AttestDeviceError] = []
        /// These keys fail to sign for good, as some do on real devices.
        package var deadKeys: Set<String> = []
        /// Every call to `attestKey`.
        package fileprivate(set) var attestationCalls: [(keyID: String, hash: Data)] = []
        package var keychain: [String: Data] = [:]
        fileprivate var keys: [String: (key: SimulatedDevice, isAttested: Bool)] = [:]

        /// As a reinstall does. The keychain stays.
        package mutating func loseKeys() {
            keys = [:]
        }
    }

    private struct KeychainLocked: Error {}

    package let state = Locked(State())
    private let authority: TestAuthority
    private let appID: String

    package init(authority: TestAuthority, appID: String) {
        self.authority = authority
        self.appID = appID
    }

    package var isSupported: Bool {
        state.withLock { $0.isSupported }
    }

    package func generateKey() throws(AttestDeviceError) -> String {
        guard isSupported else { throw .featureUnsupported }
        let key = SimulatedDevice(authority: authority, appID: appID)
        state.withLock { $0.keys["\(key.publicKey.id)"] = (key, false) }
        return "\(key.publicKey.id)"
    }

    package func attestKey(_ keyID: String, clientDataHash: Data) throws(AttestDeviceError) -> Data {
        try state.withLock { (state) throws(AttestDeviceError) in
            state.attestationCalls.append((keyID, clientDataHash))
            guard state.attestationErrors.isEmpty else { throw state.attestationErrors.removeFirst() }
            guard let (key, isAttested) = state.keys[keyID], !isAttested else { throw .invalidKey }
            state.keys[keyID] = (key, isAttested: state.keepsKeys)
            return Data(key.attest(hash: Array(clientDataHash)))
        }
    }

    package func generateAssertion(_ keyID: String, clientDataHash: Data) throws(AttestDeviceError) -> Data {
        try state.withLock { (state) throws(AttestDeviceError) in
            guard !state.deadKeys.contains(keyID) else { throw .unknownSystemFailure }
            guard state.keys[keyID]?.isAttested == true,
                let assertion = state.keys[keyID]?.key.assert(hash: Array(clientDataHash))
            else { throw .invalidKey }
            return Data(assertion)
        }
    }

    package func deviceToken() -> Data? {
        Data(base64Encoded: simulatedDeviceToken(of: "phone"))
    }

    package func load(account: String) throws -> Data? {
        try state.withLock { state in
            guard !state.isLocked else { throw KeychainLocked() }
            return state.keychain[account]
        }
    }

    package func save(_ data: Data, account: String) throws {
        try state.withLock { state in
            guard !state.isLocked else { throw KeychainLocked() }
            state.keychain[account] = data
        }
    }
}
