#include "attest_vector.h"

// Scripts/with-crypto-mb puts the library's headers on the search path.
#if defined(__x86_64__) && __has_include(<crypto_mb/ec_nistp256.h>)

#include <crypto_mb/cpu_features.h>
#include <crypto_mb/ec_nistp256.h>

enum { WIDTH = 8 };

bool attest_vector_is_linked(void) { return true; }

// The library has a narrower routine for processors with AVX-IFMA alone. It has not been tested here, so it is not used.
bool attest_vector_suits_processor(void) {
    bool has_wide_multiplier = (mbx_get_cpu_features() & mbcpCPUID_AVX512IFMA) != 0;
    return has_wide_multiplier && mbx_get_algo_info(MBX_ALGO_ECDSA_NIST_P256) != 0;
}

uint8_t attest_vector_verify(const attest_vector_lane *lanes, uint8_t used) {
    // A lane that is not used keeps its null pointers.
    const int8u *r[WIDTH] = {0}, *s[WIDTH] = {0}, *digest[WIDTH] = {0};
    const int64u *x[WIDTH] = {0}, *y[WIDTH] = {0}, *z[WIDTH] = {0};
    for (int lane = 0; lane < WIDTH; lane++) {
        if (!(used >> lane & 1)) continue;
        r[lane] = lanes[lane].r;
        s[lane] = lanes[lane].s;
        digest[lane] = lanes[lane].digest;
        x[lane] = lanes[lane].key.x;
        y[lane] = lanes[lane].key.y;
        z[lane] = lanes[lane].key.z;
    }

    mbx_status status = mbx_nistp256_ecdsa_verify_mb8(r, s, digest, x, y, z, NULL);
    uint8_t holding = 0;
    for (int lane = 0; lane < WIDTH; lane++) {
        if (MBX_GET_STS(status, lane) == MBX_STATUS_OK) holding |= 1 << lane;
    }
    return holding & used;
}

#else

bool attest_vector_is_linked(void) { return false; }
bool attest_vector_suits_processor(void) { return false; }

uint8_t attest_vector_verify(const attest_vector_lane *lanes, uint8_t used) {
    (void)lanes;
    (void)used;
    return 0;
}

#endif
