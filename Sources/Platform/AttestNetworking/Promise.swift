/// A value that one task on a loop waits for, and that a callback on the same loop supplies.
package final class Promise<Value> {
    private var result: Value?
    private var waiter: UnsafeContinuation<Void, Never>?

    package init() {}

    package var isFulfilled: Bool {
        result != nil
    }

    /// Only the first value counts.
    package func fulfill(_ value: Value) {
        guard !isFulfilled else { return }
        result = value
        waiter.take()?.resume()
    }

    package var value: Value {
        get async {
            while true {
                if let result { return result }
                await withUnsafeContinuation { waiter = $0 }
            }
        }
    }
}
