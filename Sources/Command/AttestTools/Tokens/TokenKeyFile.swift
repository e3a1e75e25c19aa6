import AttestCrypto
package import AttestModel
import AttestNetworking
import AttestSupport

extension TokenKey {
    /// Makes a key and saves it. A file that is there stays, since its tokens would stop being accepted.
    @discardableResult
    package static func create(at path: String) throws -> TokenKey {
        guard !Files.exists(path) else {
            throw ToolFailure("\(escaped(path)) exists, and a key is never replaced: give the new one another name")
        }
        let key = SigningKey()
        try Files.create(path, holding: key.pem)
        return TokenKey(key)
    }
}
