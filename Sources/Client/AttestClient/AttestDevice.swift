#if canImport(FoundationEssentials)
    public import FoundationEssentials
#else
    public import Foundation
#endif

/// What the client needs of the operating system. `SystemAttestDevice` is the real one.
public protocol AttestDevice: Sendable {
    /// Whether this process can use App Attest.
    var isSupported: Bool { get }
    /// Makes a key, and returns its identifier.
    func generateKey() async throws(AttestDeviceError) -> String
    /// Has Apple vouch for a new key, and returns the attestation.
    func attestKey(_ keyID: String, clientDataHash: Data) async throws(AttestDeviceError) -> Data
    /// Signs with an attested key, and returns the assertion.
    func generateAssertion(_ keyID: String, clientDataHash: Data) async throws(AttestDeviceError) -> Data
    /// A DeviceCheck token, if there can be one.
    func deviceToken() async -> Data?
}

/// The codes of `DCError`.
public enum AttestDeviceError: Error, Sendable {
    case featureUnsupported
    case invalidInput
    case invalidKey
    case serverUnavailable
    case unknownSystemFailure
}
