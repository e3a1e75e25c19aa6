import CAttestOpenSSL

package func secureRandomBytes(_ length: Int) -> [UInt8] {
    var bytes = [UInt8](repeating: 0, count: length)
    succeed(RAND_bytes(&bytes, Int32(length)))
    return bytes
}
