import AttestNetworking
import AttestServer
import AttestSupport

extension Command {
    static var config: Command {
        let check = Command(
            name: "check", summary: "Load a configuration as serve would, and show what it says",
            details: "Exits with 0 if it is valid. Otherwise it names the file, line and setting, and exits with 2.",
            options: [Option("--config", "FILE", help: "The configuration, which may also be given without the flag")],
            operand: "FILE", body: .action(checkConfiguration))
        return Command(name: "config", summary: "Check a configuration file", body: .group([check]))
    }
}

private func checkConfiguration(_ arguments: Arguments) throws {
    let files = [arguments["--config"], arguments.operand].compactMap { $0 }
    guard files.count == 1 else { throw Misuse("give one configuration file") }
    Console.output.write("\(try Configuration(file: files[0]).summary)\n\n\(escaped(files[0])) is valid.")
}
