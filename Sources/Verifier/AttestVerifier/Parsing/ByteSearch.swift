import CAttestSearch

extension [UInt8] {
    /// `memmem` takes linear time whatever a device puts in either argument, and is far quicker than `firstRange`.
    package func offset(of part: [UInt8]) -> Int? {
        guard !part.isEmpty else { return 0 }
        return withUnsafeBytes { whole in
            guard let start = whole.baseAddress, let found = memmem(start, whole.count, part, part.count) else {
                return nil
            }
            return UnsafeRawPointer(found) - start
        }
    }
}
