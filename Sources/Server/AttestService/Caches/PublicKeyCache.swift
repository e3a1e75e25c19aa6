import AttestCrypto
import AttestSupport
import AttestVerifier

/// The public keys that have signed lately, so that an active key need not be read from Redis.
///
/// A key's identifier is the hash of its public key, so an entry is true for every app and for good. It says nothing
/// of whether the key is enrolled, whose it is, or whether it may be used. Only Redis says that.
struct PublicKeyCache: Sendable {
    /// A point without its first byte, in a form that needs no allocation.
    private typealias Coordinates = SIMD64<UInt8>

    private let points = RecentCache<Coordinates>()

    func find(_ id: KeyID) -> PublicKey? {
        guard let coordinates = points.find(Digest(id.bytes)) else { return nil }
        var point = [UInt8](zeros: 1 + Coordinates.scalarCount)
        point[0] = PublicKey.uncompressedPoint
        point.withUnsafeMutableBytes { $0.storeBytes(of: coordinates, toByteOffset: 1, as: Coordinates.self) }
        return PublicKey(uncheckedPoint: point)
    }

    func insert(_ key: PublicKey) {
        let coordinates = key.point.withUnsafeBytes { $0.loadUnaligned(fromByteOffset: 1, as: Coordinates.self) }
        points.insert(coordinates, for: Digest(key.id.bytes))
    }
}
