/// Redis refused a command or gave no answer. In the second case, the command may or may not have run.
package struct RedisFailure: Error, Equatable, CustomStringConvertible {
    /// Why a Redis that answers does not carry out a command. The raw values are a metric's labels.
    package enum Refusal: String, CaseIterable, Sendable {
        case memoryFull = "memory_full"
        case diskFailing = "disk_failing"
        case replicasMissing = "replicas_missing"
        case wrongType = "wrong_type"
        case other

        /// Redis 6.2 puts a script's error in the middle of a message of its own, so the code may be anywhere.
        init(message: String) {
            let codes: KeyValuePairs<String, Refusal> = [
                "OOM ": .memoryFull, "MISCONF ": .diskFailing, "NOREPLICAS ": .replicasMissing,
                "WRONGTYPE ": .wrongType,
            ]
            self = codes.first { message.contains($0.key) }?.value ?? .other
        }
    }

    package let description: String
    /// Nil if there was no answer.
    package let refusal: Refusal?
    /// Only a change of Redis's settings will help, so waiting is of no use.
    package internal(set) var needsOperator = false

    /// The command named keys of several slots and did not run, as behind a proxy that hides a Cluster.
    package var isCrossSlot: Bool {
        description.contains("CROSSSLOT")
    }

    init(_ description: String, refusal: Refusal? = nil) {
        self.description = description
        self.refusal = refusal
    }
}
