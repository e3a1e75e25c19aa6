/// A bound on what a loop holds at once, such as calls or bytes. `inUse` never exceeds `limit`.
package final class Budget {
    package let limit: Int
    package private(set) var inUse = 0
    package private(set) var refusals: UInt64 = 0

    package init(_ limit: Int) {
        self.limit = limit
    }

    /// Takes nothing and returns false if there is not enough, with `reserve` left for others.
    package func take(_ amount: Int = 1, leaving reserve: Int = 0) -> Bool {
        guard inUse + amount + reserve <= limit else {
            refusals += 1
            return false
        }
        inUse += amount
        return true
    }

    package func giveBack(_ amount: Int = 1) {
        inUse -= amount
    }
}
