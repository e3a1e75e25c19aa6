import AttestModel
import AttestNetworking

/// The record of who changed or exported what. No audited call starts while its line could not be written.
struct AuditLog {
    /// A reader that takes longer than this for a line counts as stalled.
    private static let timeout = Duration.seconds(1)
    static let maxNoteBytes = 1024

    let log: Log
    let loop: EventLoop
    let app: String

    static func check(note: String) throws(CallFailure) {
        guard note.utf8.count <= maxNoteBytes else {
            throw .invalidArgument("note may have at most \(maxNoteBytes) bytes")
        }
    }

    var isStalled: Bool {
        log.writer?.progress.writingSince.map { Moment.now - $0 > Self.timeout } ?? false
    }

    /// Call this before an audited change.
    func checkIsWritable() async throws(CallFailure) {
        guard await waitUntilWritten() else {
            throw .unavailable("the server's log is not being read, so this call could not be audited and was not made")
        }
    }

    /// Returns once the line is written. If the reader has only just stalled, the line waits for it in memory.
    func record(_ message: StaticString, method: String, of call: CallContext, _ fields: Log.Fields) async {
        let peer = call.peer?.description ?? "unknown"
        let common: Log.Fields = ["audit": method, "app": app, "caller": call.caller.name, "peer": peer]
        log.audit(message, Array(common) + fields)
        _ = await waitUntilWritten()
    }

    private func waitUntilWritten() async -> Bool {
        guard let writer = log.writer else { return true }
        let target = writer.progress.acceptedLines
        let start = Moment.now
        while writer.progress.writtenLines < target {
            let waitingSince = min(start, writer.progress.writingSince ?? start)
            if Moment.now - waitingSince > Self.timeout { return false }
            await loop.sleep(for: .microseconds(250))
        }
        return true
    }
}
