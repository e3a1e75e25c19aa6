/// The uncompressed point of a COSE key (RFC 9053, 7.1.1), which must be on P-256.
func pointOfCOSEKey(_ bytes: [UInt8]) throws(ParseFailure) -> [UInt8] {
    // The labels -1, -2 and -3 are written as the negative integers 0, 1 and 2.
    let curveLabel = 0
    let xLabel = 1
    let yLabel = 2
    let p256 = 1
    var reader = CBORReader(bytes[...])
    var curve: Int?
    var coordinates: [Int: ArraySlice<UInt8>] = [:]
    for _ in 0..<(try reader.readCount(of: .map, atMost: 16)) {
        guard reader.nextKind == .negative else {
            try reader.skip()
            try reader.skip()
            continue
        }
        let label = try reader.readCount(of: .negative, atMost: 255)
        if label == curveLabel {
            curve = try reader.readCount(of: .unsigned, atMost: 255)
        } else {
            coordinates[label] = try reader.readBytes()
        }
    }
    try reader.finish()
    guard curve == p256, let x = coordinates[xLabel], let y = coordinates[yLabel], x.count == 32, y.count == 32 else {
        throw ParseFailure(expected: "a COSE key on P-256, with x and y", seen: "another map")
    }
    return [4] + x + y
}
