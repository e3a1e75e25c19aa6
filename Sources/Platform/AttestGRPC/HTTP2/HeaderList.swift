import CAttestHTTP2

/// Header fields in the form that nghttp2 takes, so that a constant list is built only once.
// Sendable because nothing changes it after init.
final class HeaderList: @unchecked Sendable {
    let fields: [nghttp2_nv]

    /// nghttp2 need not copy the fields of a list that lives for as long as the process.
    init(_ pairs: [(name: String, value: String)], livesForEver: Bool = false) {
        let uncopied = NGHTTP2_NV_FLAG_NO_COPY_NAME.rawValue | NGHTTP2_NV_FLAG_NO_COPY_VALUE.rawValue
        fields = pairs.map { name, value in
            nghttp2_nv(
                name: Self.copy(name), value: Self.copy(value), namelen: name.utf8.count, valuelen: value.utf8.count,
                flags: livesForEver ? UInt8(uncopied) : 0)
        }
    }

    deinit {
        for field in fields {
            field.name.deallocate()
            field.value.deallocate()
        }
    }

    private static func copy(_ text: String) -> UnsafeMutablePointer<UInt8>? {
        let buffer = UnsafeMutableBufferPointer<UInt8>.allocate(capacity: max(1, text.utf8.count))
        _ = buffer.initialize(from: text.utf8)
        return buffer.baseAddress
    }
}
