/// A bound on what a loop holds at once, such as calls or bytes.
package final class Budget {
    package private(set) var left: Int

    package init(_ limit: Int) {
        left = limit
    }

    /// Takes nothing and returns false if there is not enough.
    package func take(_ amount: Int = 1) -> Bool {
        guard amount <= left else { return false }
        left -= amount
        return true
    }

    package func giveBack(_ amount: Int = 1) {
        left += amount
    }
}
