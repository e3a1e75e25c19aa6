extension [UInt8] {
    /// `Array(repeating:count:)` looks its own type up at run time, which costs several times what the memory does.
    @inlinable package init(zeros count: Int) {
        self = []
        reserveCapacity(count)
        append(contentsOf: repeatElement(0, count: count))
    }
}
