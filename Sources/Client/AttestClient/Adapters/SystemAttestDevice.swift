#if canImport(DeviceCheck)
    import DeviceCheck
    public import Foundation

    /// `DCAppAttestService` and `DCDevice`.
    public struct SystemAttestDevice: AttestDevice {
        /// It has no state of its own, so any number can be made.
        public init() {}

        /// Whether this process can use App Attest. Most app extensions cannot, whatever the system says.
        public var isSupported: Bool {
            #if !os(watchOS)
                guard mayUseAppAttest(bundle: Bundle.main.bundleURL, info: Bundle.main.infoDictionary ?? [:]) else {
                    return false
                }
            #endif
            return DCAppAttestService.shared.isSupported
        }

        /// Calls `DCAppAttestService.generateKey`.
        public func generateKey() async throws(AttestDeviceError) -> String {
            try await translatingErrors { try await DCAppAttestService.shared.generateKey() }
        }

        /// Calls `DCAppAttestService.attestKey`, which contacts Apple.
        public func attestKey(_ keyID: String, clientDataHash: Data) async throws(AttestDeviceError) -> Data {
            try await translatingErrors {
                try await DCAppAttestService.shared.attestKey(keyID, clientDataHash: clientDataHash)
            }
        }

        /// Calls `DCAppAttestService.generateAssertion`.
        public func generateAssertion(_ keyID: String, clientDataHash: Data) async throws(AttestDeviceError) -> Data {
            try await translatingErrors {
                try await DCAppAttestService.shared.generateAssertion(keyID, clientDataHash: clientDataHash)
            }
        }

        /// Calls `DCDevice.generateToken`, and returns nil if that fails.
        public func deviceToken() async -> Data? {
            guard DCDevice.current.isSupported else { return nil }
            return try? await DCDevice.current.generateToken()
        }

        private func translatingErrors<Value>(_ call: () async throws -> Value) async throws(AttestDeviceError) -> Value
        {
            do {
                return try await call()
            } catch {
                guard let code = (error as? DCError)?.code else { throw .unknownSystemFailure }
                switch code {
                case .featureUnsupported: throw .featureUnsupported
                case .invalidInput: throw .invalidInput
                case .invalidKey: throw .invalidKey
                case .serverUnavailable: throw .serverUnavailable
                default: throw .unknownSystemFailure
                }
            }
        }
    }
#endif
