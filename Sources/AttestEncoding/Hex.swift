/// Lower-case hexadecimal, cut short after `limit` bytes.
package func hex(_ bytes: some Collection<UInt8>, limit: Int = 96) -> String {
    let digits = bytes.prefix(limit).map { ($0 < 16 ? "0" : "") + String($0, radix: 16) }.joined()
    return bytes.count > limit ? "\(digits)... (\(bytes.count) bytes)" : digits
}
