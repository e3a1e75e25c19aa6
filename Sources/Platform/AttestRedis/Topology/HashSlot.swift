/// The Cluster slot of a name: CRC-16/XMODEM of its hash tag, which is what its first braces hold, or else of all of it.
package func hashSlot(of name: ArraySlice<UInt8>) -> Int {
    var hashed = name
    if let open = name.firstIndex(of: UInt8(ascii: "{")), let close = name[open...].firstIndex(of: UInt8(ascii: "}")),
        close > open + 1
    {
        hashed = name[open + 1..<close]
    }
    let polynomial: UInt16 = 0x1021
    var checksum: UInt16 = 0
    for byte in hashed {
        checksum ^= UInt16(byte) << 8
        for _ in 0..<8 {
            let carries = checksum & 0x8000 != 0
            checksum <<= 1
            if carries { checksum ^= polynomial }
        }
    }
    return Int(checksum) % Shard.slotCount
}

/// For each slot, the lowest number that puts a name there when it is the name's hash tag.
package let slotTags: [Int] = {
    var tags = [Int?](repeating: nil, count: Shard.slotCount)
    var missing = Shard.slotCount
    for number in 0... {
        let slot = hashSlot(of: Array(String(number).utf8)[...])
        guard tags[slot] == nil else { continue }
        tags[slot] = number
        missing -= 1
        if missing == 0 { break }
    }
    return tags.compactMap { $0 }
}()
