public import AttestClient

#if canImport(FoundationEssentials)
    public import FoundationEssentials
#else
    public import Foundation
#endif

/// Stands in for App Attest in the Xcode simulator and in CI. Its keys are software keys, and it proves that it knows
/// one of a development app's `debug_secrets`. Keep it out of a release build.
public actor DebugAttestDevice: AttestDevice {
    /// No secret was given, and the environment has none.
    public struct MissingSecret: Error, CustomStringConvertible {
        /// It says what to set.
        public let description =
            "set ATTESTD_DEBUG_SECRET to one of the app's debug_secrets, in the scheme or the CI job"
    }

    private struct StoredKey: Codable {
        var version = 1
        let privateKey: Data
        var counter: UInt32 = 0
    }

    private let appID: String
    private let secret: Data
    private let storage: any AttestStorage

    /// Without `secret`, it reads ATTESTD_DEBUG_SECRET. Its keys go into `storage`, which can be the session's.
    public init(appID: String, secret: String? = nil, storage: any AttestStorage) throws(MissingSecret) {
        let text = secret ?? ProcessInfo.processInfo.environment["ATTESTD_DEBUG_SECRET"] ?? ""
        // A secret has no white space, and one that was pasted or read from a file often ends with some.
        self.secret = Data(text.filter { !$0.isWhitespace }.utf8)
        guard !self.secret.isEmpty else { throw MissingSecret() }
        self.appID = appID
        self.storage = storage
    }

    /// It is always true.
    public nonisolated var isSupported: Bool {
        true
    }

    /// Makes a software key, and stores it.
    public func generateKey() throws(AttestDeviceError) -> String {
        let key = SoftwareKey()
        let keyID = Hashing.sha256(key.point).base64EncodedString()
        try save(StoredKey(privateKey: key.pkcs8), as: keyID)
        return keyID
    }

    /// Vouches for the key with a MAC by the secret.
    public func attestKey(_ keyID: String, clientDataHash: Data) throws(AttestDeviceError) -> Data {
        let signed = DebugObjects.authenticatorData(appID: appID, enrolling: try load(keyID).key.point)
        return DebugObjects.attestation(signed, mac: Hashing.hmac(signed + clientDataHash, key: secret))
    }

    /// Raises the stored counter, and signs as a real device does.
    public func generateAssertion(_ keyID: String, clientDataHash: Data) throws(AttestDeviceError) -> Data {
        var (stored, key) = try load(keyID)
        stored.counter += 1
        try save(stored, as: keyID)
        let signed = DebugObjects.authenticatorData(appID: appID, counter: stored.counter)
        guard let signature = key.sign(Hashing.sha256(signed + clientDataHash)) else { throw .unknownSystemFailure }
        return DebugObjects.assertion(signed, signature: signature)
    }

    /// Only Apple can make one.
    public func deviceToken() -> Data? {
        nil
    }

    private func load(_ keyID: String) throws(AttestDeviceError) -> (stored: StoredKey, key: SoftwareKey) {
        let record: Data?
        do {
            record = try storage.load(account: Self.account(of: keyID))
        } catch {
            throw .unknownSystemFailure
        }
        guard let record, let stored = try? JSONDecoder().decode(StoredKey.self, from: record), stored.version == 1,
            let key = SoftwareKey(pkcs8: stored.privateKey)
        else { throw .invalidKey }
        return (stored, key)
    }

    private func save(_ key: StoredKey, as keyID: String) throws(AttestDeviceError) {
        do {
            try storage.save(JSONEncoder().encode(key), account: Self.account(of: keyID))
        } catch {
            throw .unknownSystemFailure
        }
    }

    private static func account(of keyID: String) -> String {
        "attestd-debug-key:\(keyID)"
    }
}
