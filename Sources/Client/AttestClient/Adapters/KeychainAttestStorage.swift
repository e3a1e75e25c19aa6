#if canImport(Security)
    public import Foundation
    import Security

    /// Items that stay on this device, as the keys do, and can be read in the background after the first unlock.
    public struct KeychainAttestStorage: AttestStorage {
        private let accessGroup: String?

        /// An App Clip may not use an access group. From iOS 15.4, its full app reads what it stored without one.
        public init(accessGroup: String? = nil) {
            self.accessGroup = accessGroup
        }

        /// Throws while the keychain is locked, as it is before the first unlock.
        public func load(account: String) throws -> Data? {
            var query = item(for: account)
            query[kSecReturnData as String] = true
            var found: CFTypeRef?
            let status = SecItemCopyMatching(query as CFDictionary, &found)
            guard status != errSecItemNotFound else { return nil }
            try check(status)
            return found as? Data
        }

        /// Updates the account's item, or adds one.
        public func save(_ data: Data, account: String) throws {
            let content: [String: Any] = [
                kSecValueData as String: data,
                kSecAttrAccessible as String: kSecAttrAccessibleAfterFirstUnlockThisDeviceOnly,
            ]
            let status = SecItemUpdate(item(for: account) as CFDictionary, content as CFDictionary)
            guard status == errSecItemNotFound else { return try check(status) }
            try check(SecItemAdd(item(for: account).merging(content) { $1 } as CFDictionary, nil))
        }

        private func item(for account: String) -> [String: Any] {
            var item: [String: Any] = [
                kSecClass as String: kSecClassGenericPassword, kSecAttrService as String: "attestd.AttestClient",
                kSecAttrAccount as String: account, kSecUseDataProtectionKeychain as String: true,
            ]
            if let accessGroup { item[kSecAttrAccessGroup as String] = accessGroup }
            return item
        }

        private func check(_ status: OSStatus) throws {
            guard status == errSecSuccess else { throw NSError(domain: NSOSStatusErrorDomain, code: Int(status)) }
        }
    }
#endif
