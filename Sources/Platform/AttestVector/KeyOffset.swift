import AttestCrypto
import CAttestOpenSSL

/// A random number t, and the point t·G, which is added to every key that crypto_mb sees. `LanePreparer` says why.
///
/// Someone who learnt t could get a signature of their own refused, and no forgery accepted.
// Sendable because OpenSSL lets threads share what none of them changes.
final class KeyOffset: @unchecked Sendable {
    let curve: OpaquePointer
    let point: OpaquePointer
    /// t in Montgomery's form, in which a product modulo the curve's order needs no division.
    let factor = allocated(BN_new())
    let keys = OffsetKeys()

    init() {
        curve = allocated(EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1))
        point = allocated(EC_POINT_new(curve))
        let numbers = allocated(BN_CTX_new())
        defer { BN_CTX_free(numbers) }
        succeed(BN_rand_range(factor, EC_GROUP_get0_order(curve)))
        succeed(EC_POINT_mul(curve, point, factor, nil, nil, numbers))
        succeed(attest_point_make_affine(curve, point, numbers))
        succeed(BN_to_montgomery(factor, factor, EC_GROUP_get_mont_data(curve), numbers))
    }

    deinit {
        BN_clear_free(factor)
        EC_POINT_free(point)
        EC_GROUP_free(curve)
    }
}
