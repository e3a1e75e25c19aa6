/// A header that counts as absent if it is empty, or there twice, since either copy may then be the device's.
package struct OnlyHeader {
    package private(set) var value: [UInt8]?
    private var wasSeen = false

    package init() {}

    /// Without `encode_raw_headers`, Envoy joins the copies with a comma. Any comma then counts as a second copy.
    package mutating func add(_ bytes: UnsafeRawBufferPointer, mayBeJoined: Bool = false) {
        let isRepeated = wasSeen || (mayBeJoined && bytes.contains(UInt8(ascii: ",")))
        value = isRepeated || bytes.isEmpty ? nil : Array(bytes)
        wasSeen = true
    }
}
