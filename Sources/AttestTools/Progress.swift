import AttestSystem

/// Progress on standard error: one line that is redrawn on a terminal, and an occasional line elsewhere.
final class Progress {
    private let label: String
    private let total: Int
    private let isRedrawn = Console.error.isTerminal
    private var done = 0
    private var nextReport = Moment.now

    init(_ label: String, total: Int) {
        self.label = label
        self.total = total
        if isRedrawn { advance(by: 0) } else { nextReport = .now + .seconds(5) }
    }

    func advance(by count: Int = 1) {
        done += count
        if done >= total, isRedrawn { Console.error.write("\r\u{1B}[K", terminator: "") }
        guard done < total, nextReport <= .now else { return }
        nextReport = .now + .milliseconds(isRedrawn ? 200 : 5000)
        let line = "\(label): \(grouped(done)) of \(grouped(total))"
        Console.error.write(isRedrawn ? "\r\u{1B}[K" + line : line + "\n", terminator: "")
    }
}
