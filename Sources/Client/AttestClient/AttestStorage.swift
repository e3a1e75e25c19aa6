#if canImport(FoundationEssentials)
    public import FoundationEssentials
#else
    public import Foundation
#endif

/// Keeps a few kilobytes for each account. `KeychainAttestStorage` is the usual one.
public protocol AttestStorage: Sendable {
    /// Nil only if nothing is stored. Throw if that cannot be known, or the account would get a second key.
    func load(account: String) throws -> Data?
    /// Replaces what is stored for the account.
    func save(_ data: Data, account: String) throws
}
