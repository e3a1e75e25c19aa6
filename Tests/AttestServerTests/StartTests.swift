import AttestCrypto
import AttestNetworking
import AttestTestSupport
import AttestVector
import Testing

@testable import AttestServer

/// What a server chooses at its start.
@Suite struct StartTests {
    @Test(arguments: [
        (1, 0, SignaturePath.openSSL, [1]), (4, 0, .openSSL, [4]), (7, 0, .openSSL, [3, 4]),
        (14, 0, .openSSL, [3, 3, 4, 4]), (2, 0, .vector, [2]), (5, 0, .vector, [1, 2, 2]), (2, 2, .openSSL, [1, 1]),
        (8, 1, .vector, [8]), (1, 3, .vector, [1, 1, 1]), (256, 0, .vector, [Int](repeating: 4, count: 64)),
    ])
    func workersAreSpreadEvenlyOverLanes(workers: Int, loops: Int, path: SignaturePath, lanes: [Int]) {
        #expect(LaneLayout(workers: workers, loops: loops, path: path).workersOfEachLane == lanes)
    }

    @Test func onlyAWantedRoutineThatPassesItsSelfTestIsUsed() {
        #expect(chooseVectorRoutine(isWanted: true, log: .silent) { .standIn() } != nil)
        #expect(chooseVectorRoutine(isWanted: false, log: .silent) { .standIn() } == nil)
        #expect(chooseVectorRoutine(isWanted: true, log: .silent) { .standIn { _ in 0xFF } } == nil)
        let absent = chooseVectorRoutine(isWanted: true, log: .silent) { () throws(CryptoMB.Absence) in throw .notLinked
        }
        #expect(absent == nil)
    }
}
