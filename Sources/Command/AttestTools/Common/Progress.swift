import AttestNetworking
import AttestSupport

/// Progress on standard error: one line that is redrawn on a terminal, and an occasional line elsewhere.
final class Progress {
    private let label: String
    private let total: Int?
    private let isRedrawn = Console.error.isTerminal
    private(set) var done = 0
    private var nextReport: Moment

    init(_ label: String, total: Int? = nil) {
        self.label = label
        self.total = total
        nextReport = .now + .milliseconds(isRedrawn ? 200 : 5000)
    }

    func advance(by count: Int = 1) {
        done += count
        guard done < total ?? .max else { return clear() }
        guard nextReport <= .now else { return }
        nextReport = .now + .milliseconds(isRedrawn ? 200 : 5000)
        let line = "\(label): \(grouped(done))\(total.map { " of \(grouped($0))" } ?? "")"
        Console.error.write(isRedrawn ? "\r\u{1B}[K" + line : line + "\n", terminator: "")
    }

    /// Makes room for other output.
    func clear() {
        if isRedrawn { Console.error.write("\r\u{1B}[K", terminator: "") }
    }
}
