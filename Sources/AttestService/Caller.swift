import AttestSystem

/// Who made a call, for the audit log.
package struct Caller: Sendable {
    package let name: String
    package let address: String

    package init(name: String, address: String) {
        self.name = name
        self.address = address
    }
}

extension Log {
    func audit(_ message: StaticString, call: String, app: String, by caller: Caller, _ fields: Fields) {
        info(message, ["audit": call, "app": app, "caller": caller.name, "peer": caller.address], and: fields)
    }
}

func checkNote(_ note: String) throws(CallFailure) {
    guard note.utf8.count <= 1024 else { throw .invalidArgument("note may have at most 1024 bytes") }
}
