import AttestCrypto

/// How many lanes a server has, and how its workers are shared among them.
struct LaneLayout: Equatable {
    /// Each loop holds one of Dispatch's 255 threads for good, and the workers need the others.
    static let maxLoops = 64

    /// Every lane has at least one worker.
    let workersOfEachLane: [Int]

    /// With 0 for `loops`, there are as many as it takes to keep the workers busy.
    init(workers: Int, loops: Int, path: SignaturePath) {
        let served = path.workersThatOneLoopKeepsBusy
        let lanes = min(Self.maxLoops, loops == 0 ? (workers + served - 1) / served : loops)
        let total = max(workers, lanes)
        workersOfEachLane = (0..<lanes).map { (total + $0) / lanes }
    }

    var loops: Int {
        workersOfEachLane.count
    }

    var workers: Int {
        workersOfEachLane.reduce(0, +)
    }
}

extension SignaturePath {
    /// A signed request costs its loop about half of what it costs a worker on the vector path, and under a quarter
    /// with OpenSSL.
    fileprivate var workersThatOneLoopKeepsBusy: Int {
        switch self {
        case .vector: 2
        case .openSSL: 4
        }
    }
}
