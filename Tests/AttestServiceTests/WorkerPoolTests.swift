import AttestCrypto
import AttestNetworking
import AttestSupport
import AttestTestSupport
import Dispatch
import Glibc
import Testing

@testable import AttestService

extension WorkerPool {
    @discardableResult
    func start<Value>(_ weight: JobWeight, _ work: @escaping @Sendable () -> Value) -> Promise<
        Result<Value, Unverified>
    > {
        let outcome = Promise<Result<Value, Unverified>>()
        submit(ClosureJob(weight, for: CallLifetime(), then: outcome.fulfill, work: work))
        return outcome
    }
}

/// A job with one signature, which is honest or forged.
private final class SignatureJob: Job, @unchecked Sendable {
    let weight = JobWeight.light
    let call = CallLifetime()
    let held = Promise<Bool>()
    private let check: SignatureCheck
    private var hasHeld = false

    init(isHonest: Bool) {
        let key = SigningKey()
        let numbers = P256.rawSignature(fromDER: key.sign([isHonest ? 1 : 0]))
        check = SignatureCheck(
            P256.Signature(r: numbers[..<32], s: numbers[32...]), ofDigest: sha256([1]), by: key.point)
    }

    func begin() -> SignatureCheck? { check }
    func resume() { hasHeld = check.holds }
    func finish() { held.fulfill(hasHeld) }
}

@Suite struct WorkerPoolTests {
    /// Up to 15 jobs wake one worker alone, however many are idle.
    @Test(arguments: [(1, 0), (2, 0), (3, 3), (7, 7), (10, 8), (15, 15)])
    func theJobsOfOneTurnShareBatches(count: Int, onVector: UInt64) async throws {
        try await onLoop { loop in
            let pool = WorkerPool(workers: 4, vector: .standIn(), serving: loop)
            let jobs = (0..<count).map { SignatureJob(isHonest: $0 % 3 != 1) }
            for job in jobs { pool.submit(job) }
            for (number, job) in jobs.enumerated() {
                let held = await job.held.value
                #expect(held == (number % 3 != 1))
            }
            #expect(pool.signatures.totals == [.vector: onVector, .openSSL: UInt64(count) - onVector])
        }
    }

    @Test func aLightJobDoesNotWaitForAWorkerThatHasAHeavyOne() async throws {
        try await onLoop { loop in
            let pool = WorkerPool(workers: 2, vector: .standIn(), serving: loop)
            let hasBegun = Promise<Void>()
            nonisolated(unsafe) let announce = hasBegun.fulfill
            let mayEnd = DispatchSemaphore(value: 0)
            let heavy = pool.start(.heavy) {
                loop.execute { announce(()) }
                return mayEnd.wait(timeout: .now() + 30) == .success
            }
            await hasBegun.value
            _ = try await pool.start(.light) { mayEnd.signal() }.value.get()
            let wasReleased = try await heavy.value.get()
            #expect(wasReleased)
        }
    }

    @Test func workersRunAtTheSameTime() async throws {
        try await onLoop { loop in
            let pool = WorkerPool(workers: 2, serving: loop)
            let signals = [DispatchSemaphore(value: 0), DispatchSemaphore(value: 0)]
            let jobs = (0..<2).map { own in
                pool.start(.light) {
                    signals[own].signal()
                    return signals[1 - own].wait(timeout: .now() + 30) == .success
                }
            }
            for job in jobs {
                let metTheOther = try await job.value.get()
                #expect(metTheOther)
            }
        }
    }

    @Test func neitherKindOfJobStarvesTheOther() async throws {
        try await onLoop { loop in
            let pool = WorkerPool(workers: 1, serving: loop)
            let order = Locked<[JobWeight]>([])
            let jobs = (repeatElement(JobWeight.heavy, count: 3) + Array(repeating: .light, count: 200)).map { weight in
                pool.start(weight) { order.withLock { $0.append(weight) } }
            }
            for job in jobs { try await job.value.get() }
            #expect(order.withLock { $0.split(separator: .heavy).map(\.count) } == [64, 64, 64, 8])
        }
    }

    @Test func aWorkerGivesWayToTheMainThread() async throws {
        try await onLoop { loop in
            let which = __priority_which_t(PRIO_PROCESS.rawValue)
            let pool = WorkerPool(workers: 1, serving: loop)
            // The loop would run a lone light job itself.
            let niceness = try await pool.run(.heavy, for: CallLifetime()) { getpriority(which, 0) }
            let lowest: Int32 = 19
            #expect(niceness == min(lowest, getpriority(which, id_t(getpid())) + 5))
        }
    }

    @Test func workPastItsDeadlineIsDropped() async throws {
        try await onLoop { loop in
            let hasRun = Locked(false)
            await #expect(throws: Unverified.self) {
                try await WorkerPool(workers: 1, serving: loop).run(.heavy, for: CallLifetime(deadline: .now)) {
                    hasRun.withLock { $0 = true }
                }
            }
            #expect(!hasRun.withLock { $0 })
        }
    }
}
