#if canImport(FoundationEssentials)
    public import FoundationEssentials
#else
    public import Foundation
#endif

/// What the client needs of the operating system. `SystemAttestDevice` is the real one.
public protocol AttestDevice: Sendable {
    var isSupported: Bool { get }
    func generateKey() async throws(AttestDeviceError) -> String
    func attestKey(_ keyID: String, clientDataHash: Data) async throws(AttestDeviceError) -> Data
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
