import AttestNetworking
import AttestServer
import AttestSupport

extension Command {
    /// Returns the exit status: 0, 1 for a failure, or 2 for a mistake in the command line or the configuration.
    func run(_ words: ArraySlice<String>, as path: String) -> Int32 {
        if case .group(let commands) = body, let next = commands.first(where: { $0.name == words.first }) {
            return next.run(words.dropFirst(), as: "\(path) \(next.name)")
        }
        if case .group = body, words.first == "help" { return run(words.dropFirst() + ["--help"], as: path) }
        if words.prefix(while: { $0 != "--" }).contains(where: ["--help", "-h"].contains) {
            Console.output.write(help(as: path))
            return 0
        }
        do {
            switch body {
            case .action(let action):
                try action(Arguments(words, for: self))
                return 0
            case .group(let commands):
                guard let word = words.first else {
                    Console.error.write(help(as: path))
                    return 2
                }
                throw Misuse("unknown command \(quoted(word))\(suggestion(for: word, among: commands.map(\.name)))")
            }
        } catch is ReportedFailure {
            return 1
        } catch let misuse as Misuse {
            Console.error.write("\(path): \(misuse.problem)\nSee \(path) --help.")
            return 2
        } catch {
            Console.error.write("\(path): \(error)")
            return error is ConfigurationError ? 2 : 1
        }
    }
}
