/// A value that one task on a loop waits for, and that a callback on the same loop supplies.
// Inlinable, like the other generics on a call's path, so that callers in other modules get specialized code.
@usableFromInline package final class Promise<Value> {
    @usableFromInline var result: Value?
    @usableFromInline var waiter: UnsafeContinuation<Void, Never>?

    @inlinable package init() {}

    @inlinable package var isFulfilled: Bool {
        result != nil
    }

    /// Only the first value counts.
    @inlinable package func fulfill(_ value: Value) {
        guard !isFulfilled else { return }
        result = value
        waiter.take()?.resume()
    }

    @inlinable package var value: Value {
        get async {
            while true {
                if let result { return result }
                await withUnsafeContinuation { waiter = $0 }
            }
        }
    }
}
