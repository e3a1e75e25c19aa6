import AttestNetworking
import AttestServer
import Glibc

let attestd = Command(
    name: "attestd", summary: "Tells a backend whether a request came from its genuine app on a genuine Apple device.",
    details: "Start with attestd demo, or attestd serve --dev. Every command takes --help.",
    options: [Option("--version", help: "Show the version")],
    body: .group([
        .serve, .config, .rollout, .keys, .quotas, .tokens, .challenges, .inspect, .simulate, .demo, .bench,
        .completion,
    ]))

// A closed pipe is an error from write, and no reason to die in the middle of a call.
signal(SIGPIPE, SIG_IGN)
let words = CommandLine.arguments.dropFirst()
if words.first == "--version" {
    Console.output.write("attestd \(attestdVersion)")
} else if words.first == Command.manPageRequest {
    Console.output.write(attestd.manPage)
} else if words.first == Command.completionRequest {
    for word in attestd.completions(of: words.dropFirst()) { Console.output.write(word) }
} else {
    exit(attestd.run(words, as: attestd.name))
}
