import CAttestOpenSSL

#if canImport(Glibc)
    import Glibc
#else
    import Darwin
#endif

/// The OpenSSL objects that a thread reuses, since making them for each call costs a third of a signature check.
final class ThreadScratch {
    /// A P-256 key whose point is replaced for each verification.
    let key = allocated(attest_p256_key_new())
    let numbers = allocated(BN_CTX_new())
    /// It owns `r` and `s`, which are overwritten for each verification.
    let signature = allocated(ECDSA_SIG_new())
    let r = allocated(BN_new())
    let s = allocated(BN_new())

    static var current: ThreadScratch {
        if let existing = pthread_getspecific(slot) {
            return Unmanaged<ThreadScratch>.fromOpaque(existing).takeUnretainedValue()
        }
        let scratch = ThreadScratch()
        pthread_setspecific(slot, Unmanaged.passRetained(scratch).toOpaque())
        return scratch
    }

    private static let slot: pthread_key_t = {
        startOpenSSL()
        var slot = pthread_key_t()
        pthread_key_create(&slot) { (scratch: UnsafeMutableRawPointer?) in
            scratch.map { Unmanaged<ThreadScratch>.fromOpaque($0).release() }
        }
        return slot
    }()

    private init() {
        succeed(ECDSA_SIG_set0(signature, r, s))
    }

    deinit {
        ECDSA_SIG_free(signature)
        BN_CTX_free(numbers)
        attest_p256_key_free(key)
    }
}

/// OpenSSL's own clean-up at exit would pull its tables from under threads that are still running. Only the first
/// use of OpenSSL can turn that off, and a verifier begins with a hash or a point, so those call this.
func startOpenSSL() {
    _ = hasStartedOpenSSL
}

private let hasStartedOpenSSL = OPENSSL_init_crypto(UInt64(OPENSSL_INIT_NO_ATEXIT), nil) == 1
