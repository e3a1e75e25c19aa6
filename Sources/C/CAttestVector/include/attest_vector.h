// Intel's crypto_mb, which checks eight P-256 signatures at once. A build without the library still has these functions.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A key in Jacobian coordinates. The least significant word comes first.
typedef struct {
    unsigned long long x[4], y[4], z[4];
} attest_vector_key;

// One signature as the library takes it.
typedef struct {
    // The most significant byte comes first.
    uint8_t r[32], s[32], digest[32];
    attest_vector_key key;
} attest_vector_lane;

bool attest_vector_is_linked(void);
bool attest_vector_suits_processor(void);

// Checks each of up to eight lanes whose bit is set in `used`. Returns the bits of those whose signature holds.
uint8_t attest_vector_verify(const attest_vector_lane *_Nonnull lanes, uint8_t used);
