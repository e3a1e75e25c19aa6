import CAttestOpenSSL

package func secureRandomBytes(_ length: Int) -> [UInt8] {
    [UInt8](unsafeUninitializedCapacity: length) { bytes, count in
        succeed(RAND_bytes(bytes.baseAddress, Int32(length)))
        count = length
    }
}
