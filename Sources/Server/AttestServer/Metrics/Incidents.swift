import AttestNetworking
import AttestStore
import AttestSupport

/// What has gone wrong in the server as a whole, as opposed to in one lane. The metrics show it.
final class Incidents: Sendable {
    let losses: DataLossLog
    let hasLastReloadFailed = Locked(false)
    private let log: Log

    init(log: Log) {
        self.log = log
        losses = DataLossLog(log, clock: .system)
    }

    var droppedLogLines: UInt64 {
        log.writer?.progress.droppedLines ?? 0
    }

    /// How long the log's writer has been waiting to write one line.
    var logStall: Duration {
        log.writer?.progress.writingSince.map { .now - $0 } ?? .zero
    }
}
