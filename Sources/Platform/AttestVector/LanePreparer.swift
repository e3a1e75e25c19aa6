import AttestCrypto
import CAttestOpenSSL
import CAttestVector

/// Restates signatures so that crypto_mb judges each as OpenSSL would. It is for one thread at a time.
///
/// A signature (r, s) of the digest z by the key Q holds if the x of (z/s)·G + (r/s)·Q is r. When crypto_mb 2026.2.0
/// adds two points that happen to be equal, it overlooks that about one time in 25, and refuses a valid signature.
/// No device meets this by chance, but a signature can be built to. Two changes keep the sum's x, and avoid it:
///
/// - The key becomes Q + t·G and the digest z − r·t, for a random t. The last addition then has unrelated points.
/// - If r/s is −2, the multiplication of the key ends by adding −Q to −Q. So s becomes −s, which negates the sum.
///
/// On the way, OpenSSL checks that the key is on the curve, which crypto_mb does not. The digest is also reduced,
/// since crypto_mb refuses one that is not below the curve's order.
final class LanePreparer {
    private static let numberSize: Int32 = 32

    private let offset: KeyOffset
    private let order: OpaquePointer
    private let numbers = allocated(BN_CTX_new())
    private let key: OpaquePointer
    private let r = allocated(BN_new())
    private let s = allocated(BN_new())
    private let digest = allocated(BN_new())
    private let x = allocated(BN_new())
    private let y = allocated(BN_new())
    private let z = allocated(BN_new())
    private let scratch = allocated(BN_new())

    init(_ offset: KeyOffset) {
        self.offset = offset
        order = EC_GROUP_get0_order(offset.curve)
        key = allocated(EC_POINT_new(offset.curve))
    }

    deinit {
        for number in [r, s, digest, x, y, z, scratch] { BN_free(number) }
        EC_POINT_free(key)
        BN_CTX_free(numbers)
    }

    /// Nil if the signature cannot hold, because r or s is out of range or the key is not on the curve.
    func lane(for check: SignatureCheck) -> attest_vector_lane? {
        read(check.signature.r, into: r)
        read(check.signature.s, into: s)
        read(check.digest[...], into: digest)
        guard isInRange(r), isInRange(s) else { return nil }
        guard let key = offset.keys.key(for: check.point, orMake: { addOffset(to: check.point) }) else { return nil }
        subtractOffsetFromDigest()
        avoidFactorOfMinusTwo()

        var lane = attest_vector_lane()
        BN_bn2binpad(r, &lane.r, Self.numberSize)
        BN_bn2binpad(s, &lane.s, Self.numberSize)
        BN_bn2binpad(digest, &lane.digest, Self.numberSize)
        lane.key = key
        return lane
    }

    private func addOffset(to point: [UInt8]) -> attest_vector_key? {
        guard readKey(point) else { return nil }
        succeed(EC_POINT_add(offset.curve, key, key, offset.point, numbers))
        succeed(attest_point_get_jacobian(offset.curve, key, x, y, z, numbers))
        var sum = attest_vector_key()
        BN_bn2lebinpad(x, &sum.x, Self.numberSize)
        BN_bn2lebinpad(y, &sum.y, Self.numberSize)
        BN_bn2lebinpad(z, &sum.z, Self.numberSize)
        return sum
    }

    private func subtractOffsetFromDigest() {
        succeed(BN_mod_mul_montgomery(scratch, r, offset.factor, EC_GROUP_get_mont_data(offset.curve), numbers))
        // A digest is below twice the order, so one subtraction reduces it.
        if BN_cmp(digest, order) >= 0 { succeed(BN_sub(digest, digest, order)) }
        succeed(BN_mod_sub_quick(digest, digest, scratch, order))
    }

    /// r/s is −2 exactly if r + 2s is 0.
    private func avoidFactorOfMinusTwo() {
        succeed(BN_mod_lshift1_quick(scratch, s, order))
        succeed(BN_add(scratch, scratch, r))
        if BN_cmp(scratch, order) == 0 { succeed(BN_sub(s, order, s)) }
    }

    private func isInRange(_ number: OpaquePointer) -> Bool {
        BN_is_zero(number) == 0 && BN_cmp(number, order) < 0
    }

    private func readKey(_ point: [UInt8]) -> Bool {
        guard P256.isUncompressed(point) else { return false }
        if EC_POINT_oct2point(offset.curve, key, point, point.count, numbers) == 1 { return true }
        ERR_clear_error()
        return false
    }

    private func read(_ bytes: ArraySlice<UInt8>, into number: OpaquePointer) {
        _ = bytes.withUnsafeBufferPointer { allocated(BN_bin2bn($0.baseAddress, Int32($0.count), number)) }
    }
}
