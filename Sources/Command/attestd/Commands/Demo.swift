import AttestTools

extension Command {
    static var demo: Command {
        Command(
            name: "demo", summary: "Show an enrolment, an assertion, a refused replay and a refused tampered request",
            options: Target.options, body: .action { try runDemo(on: Target($0)) })
    }
}
