extension AuthenticatorData {
    func checkCounterIsZero() throws(Rejection) {
        guard counter == 0 else { throw Rejection(.counterNotZero, of: "counter", expected: "0", seen: "\(counter)") }
    }

    func checkCounter(isAbove last: UInt32) throws(Rejection) {
        guard counter > last else {
            throw Rejection(.counterReplayed, of: "counter", expected: "more than \(last)", seen: "\(counter)")
        }
    }
}
