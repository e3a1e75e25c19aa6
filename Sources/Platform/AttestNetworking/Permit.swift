/// One place in a `Budget`. The place goes back exactly once: at `release`, or else when the permit is dropped.
package final class Permit {
    private var budget: Budget?

    /// Nil if the budget is used up.
    package init?(from budget: Budget) {
        guard budget.take() else { return nil }
        self.budget = budget
    }

    deinit {
        release()
    }

    package func release() {
        budget.take()?.giveBack()
    }

    /// Wraps a callback, so that the place is held until the callback is called.
    package func held<Value>(until completion: @escaping (Value) -> Void) -> (Value) -> Void {
        { value in
            self.release()
            completion(value)
        }
    }
}
