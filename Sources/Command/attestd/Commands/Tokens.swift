import AttestModel
import AttestNetworking
import AttestSupport
import AttestTools

extension Command {
    static var tokens: Command {
        let newKey = Command(
            name: "new-key", summary: "Make a key for signing tokens",
            details: "It writes a P-256 private key as PEM, which only its owner can read. It replaces no file.",
            operand: "FILE", body: .action(makeTokenKey))
        return Command(name: "tokens", summary: "Make the keys that sign tokens", body: .group([newKey]))
    }
}

private func makeTokenKey(_ arguments: Arguments) throws {
    guard let file = arguments.operand else { throw Misuse("give the file to write") }
    let key = try TokenKey.create(at: file)
    Console.output.write("Wrote key \(key.id) to \(escaped(file)). Name that file in tokens.key_files on every server.")
}
