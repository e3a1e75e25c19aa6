import AttestModel
import AttestTools

extension Command {
    static var challenges: Command {
        let options = [
            Option("--now", help: "Refuse the old secret's challenges at once, as after a leak"),
            Option("--note", "TEXT", help: "Why, for the audit log"),
        ]
        let rotate = Command(
            name: "rotate-secret", summary: "Replace the secret of reusable challenges, for all apps and servers",
            details: "Challenges that were issued before hold until they expire.",
            options: options + ServerClient.options.filter { $0.name != "--app" }, body: .action(rotateSecret))
        return Command(name: "challenges", summary: "Rotate the secret of reusable challenges", body: .group([rotate]))
    }
}

private func rotateSecret(_ arguments: Arguments) throws {
    let request = RotateSecretRequest(isImmediate: arguments.has("--now"), note: arguments["--note"] ?? "")
    try ServerClient(arguments).rotateChallengeSecret(request, asJSON: arguments.has("--json"))
}
