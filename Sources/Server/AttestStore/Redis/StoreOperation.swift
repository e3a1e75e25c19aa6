package import AttestRedis

/// Redis gave no usable answer, so nothing is known: a write may or may not have happened.
package struct StoreUnavailable: Error, Equatable, Sendable, CustomStringConvertible {
    package let description: String
    /// Redis is well, and one record is at fault. Trying again will not help, and other records are not affected.
    package private(set) var isUnreadableRecord = false
    /// Redis is there, and may well answer another command, as when it is full.
    package private(set) var wasAnswered = false
    /// Only a change of Redis's settings will help.
    package private(set) var needsOperator = false

    package init(_ description: String) {
        self.description = description
    }

    init(_ failure: RedisFailure) {
        description = failure.description
        isUnreadableRecord = failure.refusal == .wrongType
        wasAnswered = failure.refusal != nil
        needsOperator = failure.needsOperator
    }

    init(unexpected reply: RedisReply) {
        description = "Redis gave an unexpected reply: \(String(describing: reply).prefix(80))"
    }

    init(unreadable record: String, format: UInt8?) {
        isUnreadableRecord = true
        wasAnswered = true
        if let format, format > 1 {
            description = "a stored \(record) has format \(format), which needs a later attestd"
        } else {
            description = "a stored \(record) is damaged"
        }
    }
}

/// A command that has been sent. Starting several before awaiting any puts them in one round trip.
package struct StoreOperation<Value> {
    private let pending: PendingReply
    private let interpret: (RedisReply) throws(StoreUnavailable) -> Value

    init(_ pending: PendingReply, interpret: @escaping (RedisReply) throws(StoreUnavailable) -> Value) {
        self.pending = pending
        self.interpret = interpret
    }

    func map<Other>(_ transform: @escaping (Value) throws(StoreUnavailable) -> Other) -> StoreOperation<Other> {
        StoreOperation<Other>(pending) { [interpret] (reply) throws(StoreUnavailable) in try transform(interpret(reply))
        }
    }

    package var isSettled: Bool {
        pending.isSettled
    }

    package var answeredBy: RedisPeer? {
        pending.answeredBy
    }

    /// Calls `action` once there is an answer or a failure, which may be at once.
    package func whenSettled(_ action: @escaping () -> Void) {
        pending.whenSettled(action)
    }

    package func settled() async -> Self {
        await pending.settled()
        return self
    }

    /// The answer as it stands.
    package func current() throws(StoreUnavailable) -> Value {
        let reply: RedisReply
        do {
            reply = try pending.reply()
        } catch {
            throw StoreUnavailable(error)
        }
        return try interpret(reply)
    }

    /// The answer as it stands, for a flow that weighs an outage against what else it learns.
    package var outcome: Result<Value, StoreUnavailable> {
        Result(catching: current)
    }

    package var value: Value {
        get async throws(StoreUnavailable) {
            try await settled().current()
        }
    }
}

extension RedisReply {
    /// What GET returns.
    func string() throws(StoreUnavailable) -> [UInt8]? {
        switch self {
        case .null: nil
        case .bytes(let bytes): bytes
        default: throw StoreUnavailable(unexpected: self)
        }
    }

    func number() throws(StoreUnavailable) -> Int64 {
        guard let wholeNumber else { throw StoreUnavailable(unexpected: self) }
        return wholeNumber
    }

    func items() throws(StoreUnavailable) -> [RedisReply] {
        guard case .array(let items) = self else { throw StoreUnavailable(unexpected: self) }
        return items
    }

    func strings() throws(StoreUnavailable) -> [[UInt8]] {
        try items().map { (item) throws(StoreUnavailable) in try item.string() ?? [] }
    }
}

extension RedisClient {
    /// For a command whose reply says nothing but that it ran.
    func perform(_ command: RedisCommand) -> StoreOperation<Void> {
        StoreOperation(send(command)) { _ in }
    }

    /// For a command that answers 1 if it did its work, and otherwise 0.
    func attempt(_ command: RedisCommand) -> StoreOperation<Bool> {
        StoreOperation(send(command)) { (reply) throws(StoreUnavailable) in try reply.number() == 1 }
    }

    /// Replaces a record if it is still `stored`, and says whether it was. An empty record stands for none.
    func replace(_ stored: [UInt8], with record: [UInt8], under name: [UInt8]) -> StoreOperation<Bool> {
        attempt(RedisCommand(.compareAndSet, keyCount: 1).adding(name).adding(stored).adding(record).durable())
    }

    func read(_ name: [UInt8]) -> StoreOperation<[UInt8]?> {
        StoreOperation(send(RedisCommand("GET").adding(name))) { (reply) throws(StoreUnavailable) in try reply.string()
        }
    }
}

extension RedisScript {
    fileprivate static let compareAndSet = RedisScript(
        """
        local old, new = redis.call('GET', KEYS[1]) or '', ARGV[2]
        if old ~= ARGV[1] then return 0 end
        if new == '' then
          redis.call('DEL', KEYS[1])
        elseif #old > 1024 and new:sub(1, #old) == old then
          -- The disk and the replicas get only what a long record has gained.
          redis.call('APPEND', KEYS[1], new:sub(#old + 1))
        else
          redis.call('SET', KEYS[1], new)
        end
        return 1
        """)
}

/// The answers to commands that were sent together.
@discardableResult
package func values<Value>(of operations: [StoreOperation<Value>]) async throws(StoreUnavailable) -> [Value] {
    var values: [Value] = []
    for operation in operations { values.append(try await operation.value) }
    return values
}

/// The items whose commands did their work. There is one command for each item, in the same order.
func items<Item>(_ items: [Item], affectedBy commands: [StoreOperation<Bool>]) async throws(StoreUnavailable) -> [Item]
{
    var affected: [Item] = []
    for (item, command) in zip(items, commands) where try await command.value {
        affected.append(item)
    }
    return affected
}
